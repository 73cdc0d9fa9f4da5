// Doubtful strings, one at a time. Any other string can be opened here too, to correct it.

import { get, latest } from "../api.js";
import {
  button,
  card,
  counted,
  empty,
  field,
  form,
  h,
  link,
  number,
  patches,
  oneAtATime,
  redraw,
  typed,
} from "../dom.js";
import {
  decide,
  keyed,
  listenForKeys,
  reviewHeading,
  senseLabel,
  undoMyLast,
} from "../reviewing.js";

const NUMBERED = 9;
const NO_CLASS = "no class";

// A dialog that finds an entity by a word. With `naming`, it asks for a name too, and the entity is the parent.
function chooser({ title, naming, chosen }) {
  const name =
    naming !== undefined && h("input", { value: naming, maxlength: 80, required: true, dir: "auto" });
  const word = h("input", { type: "search", required: true, maxlength: 1000, dir: "auto", autofocus: true });
  const found = h("div.choices");
  const pick = (sense) => {
    if (name && !name.reportValidity()) return;
    dialog.close();
    chosen(sense, name && name.value);
  };
  const search = latest(
    () => get("senses", { text: word.value }),
    ({ senses }) => {
      redraw(
        found,
        senses.length
          ? senses
              .slice(0, NUMBERED)
              .map((sense, place) => keyed(`${place + 1}`, senseLabel(sense), () => pick(sense)))
          : empty("No entity has that name", "Try a more general word."),
      );
      found.querySelector("button")?.focus();
    },
  );
  const dialog = h(
    "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    h("h2", {}, title),
    form(
      search,
      name && field("Name", name),
      h("div.tools", {}, field(name ? "It is a kind of" : "Word or id", word), h("button", {}, "Search")),
    ),
    found,
    h(
      "p.tools",
      {},
      button("Cancel", () => dialog.close()),
    ),
  );
  return dialog;
}

export function review({ root, query, me, signal }) {
  const mayDecide = me.role === "reviewer";
  const inTurn = oneAtATime();
  let doubts = [];
  // It stays on screen however the queue changes, so that a key never decides on another string.
  let current = query.text ?? null;
  const [detail, queue] = [h("div"), h("div")];
  root.append(
    reviewHeading(
      "review",
      "A decision holds for every point with that string, through every recomputation.",
    ),
    h("div.split.wide", {}, detail, queue),
  );
  listenForKeys(root, signal);

  function following() {
    const others = [...doubts, doubts[0]].map((one) => one?.text ?? null);
    return others[others.indexOf(current) + 1] ?? null;
  }

  const goTo = (text) => ((current = text), refresh());
  const settle = inTurn(async (text, choice, outcome) => {
    await decide({ text, ...choice }, "“", typed(text), "” now means ", typed(outcome), ".");
    // A string that was opened to be corrected stays, to show the effect.
    await goTo(text === query.text ? text : following() === text ? null : following());
  });
  const takeBack = inTurn(async () => goTo((await undoMyLast(me))?.text || current));

  function ask(options) {
    root.appendChild(chooser(options)).showModal();
  }

  function choices(text, senses) {
    const off = { disabled: !mayDecide };
    const option = (sense, place) => {
      const label = [
        sense.points > 0 && h("span.now", {}, `${counted(sense.points, "point")} now`),
        senseLabel(sense),
      ];
      const choose = () => settle(text, { entity: sense.entity }, sense.name);
      return keyed(`${place + 1}`, label, choose, { ...off, "data-entity": sense.entity });
    };
    return [
      h("div.choices", {}, senses.slice(0, NUMBERED).map(option)),
      !senses.length && h("p.note", {}, "The ontology has no entity for this string."),
      h(
        "p.tools",
        {},
        keyed("0", "None", () => settle(text, { entity: "none" }, "nothing"), off),
        keyed(
          "F",
          "Find another",
          () =>
            ask({
              title: "Find another entity",
              chosen: (sense) => settle(text, { entity: sense.entity }, sense.name),
            }),
          off,
        ),
        keyed(
          "N",
          "New entity",
          () =>
            ask({
              title: "New entity",
              naming: text.trim().slice(0, 80),
              chosen: (parent, name) => settle(text, { name, parent: parent.entity }, name),
            }),
          off,
        ),
        keyed(
          "S",
          "Skip",
          inTurn(() => goTo(following())),
        ),
        keyed("U", "Undo", takeBack, off),
      ),
      !mayDecide && h("p.note", {}, "Deciding needs a reviewer's link."),
    ];
  }

  function classChoice(text, rows) {
    const now = doubts.find((one) => one.text === text)?.class_name;
    const names = [...new Set([...rows.map((row) => row.name), NO_CLASS])];
    const chosen = h(
      "select",
      { disabled: !mayDecide },
      names.map((name) => h("option", { value: name, selected: name === (now || NO_CLASS) }, name)),
    );
    const choose = () => settle(text, { class_name: chosen.value }, chosen.value);
    return h(
      "div.tools",
      {},
      field("Class", chosen),
      keyed("C", "Cast to it", choose, { disabled: !mayDecide }),
    );
  }

  function draw({ listed, text, string, classes }) {
    [doubts, current] = [listed.doubts, text];
    redraw(
      detail,
      string
        ? h(
            "section.card",
            {},
            h(
              "h2.subject",
              { "aria-live": "polite" },
              typed(text),
              h("span.note", {}, counted(string.points, "point")),
            ),
            patches(string.examples.slice(0, 6)),
            choices(text, string.senses),
            classes && classChoice(text, classes.rows),
          )
        : card(
            null,
            empty(
              "Nothing is doubtful",
              "To correct a word anyway, open its class in the ",
              link("vocabulary", {}, "vocabulary"),
              ".",
            ),
            mayDecide && h("p.centred", {}, keyed("U", "Undo", takeBack)),
          ),
    );
    const scrolled = queue.querySelector("ol")?.scrollTop ?? 0;
    redraw(
      queue,
      card(
        `${counted(listed.total, "doubtful string")}`,
        h("p.note", {}, "By how many points are expected to be wrong."),
        h(
          "ol.queue",
          {},
          doubts.map((doubt) =>
            h(
              "li",
              {},
              button(
                [
                  typed(doubt.text),
                  h(
                    "span.count",
                    {},
                    `${number(Math.round(10 * doubt.expected_errors) / 10)} of ${number(doubt.points)}`,
                  ),
                ],
                inTurn(() => goTo(doubt.text)),
                { "aria-current": doubt.text === text && "true", "data-key": doubt.text },
              ),
            ),
          ),
        ),
      ),
    );
    queue.querySelector("ol").scrollTop = scrolled;
  }

  const refresh = latest(async () => {
    const listing = get("doubts");
    const text = current ?? (await listing).doubts[0]?.text ?? null;
    const [listed, string, { classes }] = await Promise.all([
      listing,
      text !== null && get("string", { text }),
      get("classes"),
    ]);
    return { listed, text, string, classes };
  }, draw);
  return refresh;
}
