// What the pages of the review share: their tabs, their keys, deciding and undoing.

import { call, getAll } from "./api.js";
import { button, entityLink, h, heading, kbd, notify, tabLinks, typed } from "./dom.js";

export const NUMBERED = 9; // choices, each with its key
const TABS = { review: "Doubtful strings", findings: "Audit", refinements: "Refinements", decisions: "Decisions" };

export function reviewHeading(current, summary) {
  const tabs = tabLinks(TABS, current);
  return h("div", {}, heading("Review", summary), h("nav.tabs", { "aria-label": "Review" }, tabs));
}

// A button that its key presses too, once `listenForKeys` is called.
export function keyed(key, label, action, attributes = {}) {
  return button([kbd(key), h("span", {}, label)], action, {
    "aria-keyshortcuts": key,
    "data-key": `key ${key}`,
    ...attributes,
  });
}

export function listenForKeys(root, signal) {
  addEventListener(
    "keydown",
    (event) => {
      if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey || event.repeat)
        return;
      const scope = root.querySelector("dialog[open]") ?? root;
      const pressed = [...scope.querySelectorAll("button[aria-keyshortcuts]")].find(
        (one) => one.getAttribute("aria-keyshortcuts") === event.key.toUpperCase(),
      );
      if (!pressed) return;
      event.preventDefault();
      pressed.click();
    },
    { signal },
  );
}

// `seen` is the number of the latest decision on the same thing that the page showed. If a colleague has made a
// later one, this one is refused. A point is only offered while it is undecided.
export async function decide({ seen, ...decision }, ...outcome) {
  await call("POST", "decisions", { body: { decision, seen: seen ?? (decision.point ? 0 : undefined) } });
  notify(outcome, " ", kbd("U"), " undoes it.");
}

export async function undo(decision) {
  await call("DELETE", "decisions", { query: { number: decision.number } });
  notify("Undid the decision on ", typed(decision.text || `a point in ${decision.image}`), ".");
}

// Gives the decision that was undone, if there was one.
export async function undoMyLast(me) {
  const last = (await getAll("decisions")).decisions.find(
    (one) => one.decided_by === me.name && !one.undone_time,
  );
  await (last ? undo(last) : notify("You have no decision to undo."));
  return last;
}

export const person = (name) => (name ? typed(name) : h("em", {}, "erased"));

// `names` has the name of each entity.
export function outcomeOf({ entity, class_name }, names) {
  if (class_name) return ["Class: ", typed(class_name)];
  return { "": "suggestion declined", none: "nothing" }[entity] ?? entityLink(entity, names[entity] ?? entity);
}

export function senseLabel({ name, parent_name, gloss }) {
  return [
    h("strong", {}, typed(name)),
    parent_name && h("span.note", {}, " a kind of ", typed(parent_name)),
    gloss && h("span.gloss", {}, typed(gloss)),
  ];
}
