// One entity: what people typed for it, what they pointed at, and who they were.

import { get } from "../api.js";
import {
  card,
  code,
  counted,
  empty,
  h,
  heading,
  link,
  number,
  patches,
  redraw,
  table,
  typed,
} from "../dom.js";

export function entity({ root, query }) {
  return async () => {
    const { sense, strings, examples, annotators, sampled_points } = await get("entity", {
      entity: query.id ?? "",
    });
    function correction(text) {
      const anchor = link("review", { text }, "Review");
      anchor.setAttribute("aria-label", `Review: ${text}`);
      return anchor;
    }
    redraw(
      root,
      heading(
        typed(sense.name),
        h("strong", {}, counted(sense.points, "point")),
        sense.parent_name && [" · a kind of ", typed(sense.parent_name)],
        sense.gloss && [" · ", typed(sense.gloss)],
        " ",
        code(sense.entity),
      ),
      sense.points === 0
        ? card(
            null,
            empty("No point means this now", "Go back to the ", link("vocabulary", {}, "vocabulary"), "."),
          )
        : [
            examples.length > 0 && card("Examples", patches(examples)),
            h(
              "div.split",
              {},
              card(
                "Strings",
                table(
                  ["As typed", "#Points", "#Meaning"],
                  strings.map((one) => [typed(one.name), number(one.points), correction(one.name)]),
                ),
              ),
              card(
                "Annotators",
                table(
                  ["Name", "#Points"],
                  annotators.map((one) => [typed(one.name), number(one.points)]),
                ),
                sampled_points < sense.points &&
                  h("p.note", {}, `In a sample of ${number(sampled_points)} of its points.`),
              ),
            ),
          ],
    );
  };
}
