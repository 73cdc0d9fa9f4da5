// One entity: its kinds, what people typed for it, what they pointed at, who they were, and its images.

import { get } from "../api.js";
import {
  card,
  code,
  counted,
  empty,
  entityLink,
  h,
  heading,
  link,
  number,
  patches,
  redrawFor,
  table,
  typed,
} from "../dom.js";
import { imageList } from "./images.js";

function correction(text) {
  const anchor = link("review", { text }, "Review");
  anchor.setAttribute("aria-label", `Review: ${text}`);
  return anchor;
}

function summary({ sense, kinds, above }) {
  return heading(
    typed(sense.name),
    h("strong", {}, counted(sense.total_points, "point")),
    kinds.length > 0 && ` with its kinds, ${number(sense.points)} of its own`,
    above
      ? [" · a kind of ", entityLink(above.entity, above.name)]
      : sense.parent_name && [" · a kind of ", typed(sense.parent_name)],
    sense.gloss && [" · ", typed(sense.gloss)],
    " ",
    code(sense.entity),
  );
}

function tables({ sense, kinds, strings, annotators, sampled_points }) {
  return [
    kinds.length > 0 &&
      card(
        "Kinds",
        table(
          ["Class", "#Own", "#Total"],
          kinds.map((one) => [entityLink(one.entity, one.name), number(one.points), number(one.total_points)]),
        ),
      ),
    strings.length > 0 &&
      card(
        "Strings",
        table(
          ["As typed", "#Points", "#Meaning"],
          strings.map((one) => [typed(one.name), number(one.points), correction(one.name)]),
        ),
      ),
    annotators.length > 0 &&
      card(
        "Annotators",
        sampled_points < sense.points &&
          h("p.note", {}, `In a sample of ${number(sampled_points)} of its own points.`),
        table(
          ["Name", "#Points"],
          annotators.map((one) => [typed(one.name), number(one.points)]),
        ),
      ),
  ];
}

export function entity({ root, query, kept }) {
  const id = query.id ?? "";
  const images = imageList(kept, id);
  const [top, shown, details] = [h("div"), h("div"), h("div")];
  const body = h("div.split", { hidden: true }, details, card("Images", images.parts));
  root.append(top, shown, body);

  return async () => {
    const [found] = await Promise.all([get("entity", { entity: id }), images.refresh()]);
    const { examples, ...rest } = found;
    body.hidden = found.sense.total_points === 0;
    redrawFor(top, rest, () => summary(found));
    redrawFor(shown, examples, () =>
      examples.length
        ? card("Examples", patches(examples))
        : card(null, empty("No point means this now", "Go back to the ", link("vocabulary", {}, "vocabulary"), ".")),
    );
    redrawFor(details, rest, () => tables(found));
  };
}
