// What the embedder suggests, a point at a time: its audit's findings, and more specific classes.

import { getAll, latest } from "../api.js";
import { chooser } from "../chooser.js";
import { button, card, code, counted, empty, h, oneAtATime, patches, percent, redrawFor, typed } from "../dom.js";
import { decide, keyed, listenForKeys, reviewHeading, senseLabel, undoMyLast } from "../reviewing.js";

const AT_ONCE = 30;
const WHY = {
  "": "It looks like a more specific class.",
  sense: "Another sense of the word fits the picture better.",
  mismatch: "The label does not seem to fit the picture.",
  "unknown-word": "The word is not known. This is what the picture seems to show.",
};

export const findings = suggestions({
  route: "findings",
  noun: "finding",
  summary: "Points whose pictures speak against their labels, the surest first.",
  source: "once it has looked at the images.",
});

export const refinements = suggestions({
  route: "refinements",
  noun: "suggestion",
  summary: "Points that look like a more specific class.",
  source: "once a class has examples of its kinds, or the class list names some.",
});

const keyOf = ({ point }) => JSON.stringify([point.image, point.id]);

function change({ point, suggested, finding }) {
  const other = finding === "sense" && suggested.parent_name && [" (", typed(suggested.parent_name), ")"];
  return h("span", {}, typed(point.text || point.name), suggested && [" → ", typed(suggested.name), other]);
}

function suggestions({ route, noun, summary, source }) {
  return ({ root, me, signal, kept }) => {
    const mayDecide = me.role === "reviewer";
    const inTurn = oneAtATime();
    // `kept.shown` stays on screen however the queue changes, so that a key never decides on another point.
    kept.limit ??= AT_ONCE;
    kept.place ??= 0; // of the shown one in the queue, or where it last was
    let open = [];
    let wanted = null; // the key of one to go to, once the queue has been read again
    const [detail, queue] = [h("div"), h("div")];
    root.classList.add("suggestions");
    root.append(
      reviewHeading(route, `${summary} A decision holds for that point alone.`),
      h("div.split.wide", {}, detail, queue),
    );
    listenForKeys(root, signal);

    // The queue grows before its end is reached.
    function goTo(one) {
      if (open.indexOf(one) >= kept.limit - 2) kept.limit += AT_ONCE;
      kept.shown = one ?? null;
      return refresh();
    }

    function onward() {
      const others = open.filter((one) => keyOf(one) !== keyOf(kept.shown));
      return goTo(others[kept.place] ?? others[0]);
    }

    const settle = inTurn(async ({ id, image }, sense) => {
      const outcome = sense ? ["The point now means ", typed(sense.name), "."] : ["Declined."];
      await decide({ point: id, image, entity: sense?.entity ?? "" }, ...outcome);
      await onward();
    });

    const takeBack = inTurn(async () => {
      const undone = await undoMyLast(me);
      wanted = undone && keyOf({ point: { image: undone.image, id: undone.point } });
      await refresh();
    });
    const undoing = () => keyed("U", "Undo", takeBack, { disabled: !mayDecide });

    function question(one, isOpen) {
      const { point, suggested, confidence, finding } = one;
      const off = { disabled: !mayDecide || !isOpen };
      const pin = (sense) => settle(point, sense);
      const find = () => root.appendChild(chooser({ title: "Find another entity", chosen: pin })).showModal();
      return h(
        "section.card",
        {},
        h("h2.subject", { "aria-live": "polite" }, change(one), h("span.note", {}, `${percent(confidence)} sure`)),
        h("p.note", {}, WHY[finding]),
        patches([point]),
        !isOpen && h("p.verdicts", { role: "status" }, "This has left the queue: it was decided or changed meanwhile."),
        h(
          "div.choices",
          {},
          suggested && keyed("1", ["Accept: ", senseLabel(suggested)], () => pin(suggested), off),
          keyed("0", one.current ? ["Decline, and keep: ", senseLabel(one.current)] : "Decline", () => pin(null), off),
        ),
        h("p.tools", {}, keyed("F", "Find another", find, off), keyed("S", "Skip", inTurn(onward)), undoing()),
        !mayDecide && h("p.note", {}, "Deciding needs a reviewer's link."),
      );
    }

    const allDone = () =>
      card(
        null,
        empty(`No ${noun}s are open`, "They come from the embedder, which ", code("natvocab up --images FOLDER"), " starts, ", source),
        h("p.centred", {}, undoing()),
      );

    function drawQueue({ total, next_page_token }, key) {
      const entry = (one) =>
        button(
          [change(one), h("span.count", {}, percent(one.confidence))],
          inTurn(() => goTo(open.find((other) => keyOf(other) === keyOf(one)))),
          { "aria-current": keyOf(one) === key && "true", "data-key": keyOf(one) },
        );
      const more = () => ((kept.limit += 3 * AT_ONCE), refresh());
      const title = counted(total ?? open.length, noun) + (total === undefined && next_page_token ? " and more" : "");
      const scrolled = queue.querySelector("ol")?.scrollTop ?? 0;
      redrawFor(queue, [open, key, title], () => {
        const entries = [...open.map(entry), ...(next_page_token ? [button("Show more", more, { class: "further" })] : [])];
        return card(title, h("ol.queue", {}, entries.map((one) => h("li", {}, one))));
      });
      queue.querySelector("ol").scrollTop = scrolled;
    }

    function draw(answer) {
      open = answer[route];
      const find = (key) => open.find((one) => keyOf(one) === key);
      const shown = find(wanted) ?? (kept.shown ? (find(keyOf(kept.shown)) ?? kept.shown) : open[0]);
      const isOpen = open.includes(shown);
      [kept.shown, kept.place, wanted] = [shown ?? null, isOpen ? open.indexOf(shown) : kept.place, null];
      redrawFor(detail, [shown, isOpen], () => (shown ? question(shown, isOpen) : allDone()));
      drawQueue(answer, shown && keyOf(shown));
    }

    const refresh = latest(
      () => getAll(route, { page_size: Math.min(kept.limit, 1000) }, (all) => all[route].length >= kept.limit),
      draw,
    );
    return refresh;
  };
}
