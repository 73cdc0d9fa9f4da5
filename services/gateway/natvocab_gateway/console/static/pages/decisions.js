// Who decided what and when.

import { getAll } from "../api.js";
import {
  button,
  card,
  code,
  download,
  empty,
  h,
  link,
  number,
  redraw,
  table,
  typed,
  when,
} from "../dom.js";
import { outcomeOf, person, reviewHeading, undo } from "../reviewing.js";

const AT_ONCE = 200;

export function decisions({ root, me, kept }) {
  const list = h("div");
  root.append(
    reviewHeading(
      "decisions",
      "Of the decisions on one string or point, the latest that is not undone holds.",
    ),
    list,
  );

  function row(decision, names) {
    const { text, point, image } = decision;
    const undoing = () => undo(decision).then(refresh);
    return [
      text
        ? link("review", { text }, typed(text))
        : link("image", { name: image, point }, "a point in ", typed(image)),
      outcomeOf(decision, names),
      [person(decision.decided_by), h("p.note", {}, when(decision.decided_time))],
      decision.undone_time
        ? ["Undone by ", person(decision.undone_by), h("p.note", {}, when(decision.undone_time))]
        : me.role === "reviewer" &&
          button("Undo", undoing, {
            "aria-label": `Undo: ${text || image}`,
            "data-key": `undo ${decision.number}`,
          }),
    ];
  }

  async function refresh() {
    const { decisions, names } = await getAll("decisions");
    const limit = kept.showsAll ? Infinity : AT_ONCE;
    if (!decisions.length)
      return redraw(
        list,
        card(
          null,
          empty("Nothing is decided yet", "Start with the ", link("review", {}, "doubtful strings"), "."),
        ),
      );
    redraw(
      list,
      card(
        null,
        h(
          "p.tools",
          {},
          download("overrides.csv", "decisions/overrides.csv"),
          download("ontology.csv", "decisions/ontology.csv"),
          h(
            "span.note",
            {},
            "With these as ",
            code("--overrides"),
            " and ",
            code("--ontology"),
            ", ",
            code("natvocab build"),
            " gives the same result.",
          ),
        ),
        table(
          ["String or point", "Means", "Decided by", "#State"],
          decisions.slice(0, limit).map((one) => row(one, names)),
        ),
        decisions.length > limit &&
          h(
            "p.tools",
            {},
            button(`Show all ${number(decisions.length)}`, () => ((kept.showsAll = true), refresh())),
          ),
      ),
    );
  }
  return refresh;
}
