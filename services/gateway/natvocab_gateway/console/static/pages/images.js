// The list of images, and one image with its marks.

import { address, get, latest } from "../api.js";
import {
  button,
  byKey,
  card,
  code,
  counted,
  empty,
  entityLink,
  field,
  h,
  heading,
  link,
  number,
  percent,
  picture,
  redraw,
  redrawFor,
  table,
  typed,
} from "../dom.js";
import { atPoint, overBox } from "../viewer.js";
import { noAnnotations } from "./vocabulary.js";

const REASONS = {
  "no-answer": "it names nothing",
  "only-sense": "the word's only sense",
  object: "by the other names of its object",
  scene: "by the other names in the image",
  slip: "a slip for another name of its object",
  corpus: "by what the string means elsewhere",
  subject: "by what the collection is about",
  code: "a number or a code",
  "usual-sense": "the word's usual sense",
  discovered: "a new word, by its objects' other names",
  "unknown-word": "an unknown word",
  "other-language": "in another language",
  "co-occurrence": "by the names that it occurs with",
  "most-general": "the most general sense",
  "exact-name": "the sense with exactly that name",
  ambiguous: "several senses fit equally",
  override: "a reviewer decided",
};

// Neighbours in the list get hues far apart.
const colour = (place) => ({ "--object": `oklch(0.53 0.17 ${(255 + 137.5 * place) % 360})` });

// Marks that would read the same share a line.
const alike = ({ text, flag, entity, reason, confidence }) =>
  JSON.stringify([text, flag, entity, reason, percent(confidence)]);

// A list of images to search and page through, of all or of one entity. Gives its parts and its `refresh`.
export function imageList(kept, entity = "") {
  kept.pages ??= [""];
  const search = h("input", { type: "search", dir: "auto", value: kept.search, oninput: () => turn([""]) });
  const rows = h("div");
  const turn = (pages) => (Object.assign(kept, { pages, search: search.value }), refresh());
  const pager = (label, pages) =>
    button(label, () => turn(pages).then(() => search.scrollIntoView({ block: "nearest" })), {
      "data-key": label,
    });

  function content({ images, next_page_token, total }) {
    if (!images.length && kept.pages.length === 1)
      return search.value ? empty("No image has that in its name", "Try a shorter part of it.") : noAnnotations();
    return [
      table(
        ["Image", "#Points"],
        images.map((one) => [link("image", { name: one.name }, typed(one.name)), number(one.points)]),
      ),
      h(
        "p.tools",
        {},
        kept.pages.length > 1 && pager("Previous", kept.pages.slice(0, -1)),
        next_page_token !== "" && pager("Next", [...kept.pages, next_page_token]),
        total > 0 && h("span.note", {}, `Page ${kept.pages.length}, of ${counted(total, "image")} in all.`),
      ),
    ];
  }

  const refresh = latest(
    () => get("images", { entity, containing: search.value.trim(), page_token: kept.pages.at(-1) }),
    (answer) => redrawFor(rows, [answer, kept.pages, kept.search], () => content(answer)),
  );
  return { parts: [field("Search by name", search), rows], refresh };
}

export function images({ root, kept }) {
  const { parts, refresh } = imageList(kept);
  root.append(heading("Images", "Those that have marks."), card(null, parts));
  return refresh;
}

export function image({ root, query, kept }) {
  const name = query.name ?? "";
  const [top, marks, list] = [h("div"), h("div.marks", { "aria-hidden": "true" }), h("ol.objects")];
  const advice = h(
    "p.note.advice",
    {},
    "The file is in no added folder. To show it, run ",
    code("natvocab images add FOLDER --annotators 0"),
    ".",
  );
  const shown = picture(address("picture", { image: name }), "The annotated image", h("div.blank"));
  root.append(
    top,
    h(
      "div.split.wide",
      {},
      h("section.card.pinned", {}, h("div.frame", {}, shown, marks), advice),
      card("Objects", list),
    ),
  );

  function spotlight(object) {
    for (const mark of marks.children)
      mark.classList.toggle("dim", object !== null && mark.dataset.object !== object);
  }

  function drawn(object, points, place) {
    const own = { "data-object": object.object };
    return [
      points
        .filter((point) => point.x !== null)
        .map((point) =>
          point.x_min === null
            ? h("span.dot", { ...own, style: { ...colour(place), ...atPoint(point) } })
            : h("span.box", { ...own, style: { ...colour(place), ...overBox(point) } }),
        ),
      object.x !== null &&
        h(
          object.x > 0.75 ? "span.tag.leftwards" : "span.tag",
          { ...own, style: { ...colour(place), ...atPoint(object) } },
          `${place + 1} `,
          typed(object.name || points[0].text),
        ),
    ];
  }

  function described(object, points, place) {
    const [on, off] = [() => spotlight(object.object), () => spotlight(null)];
    return h(
      "li",
      {
        style: colour(place),
        tabindex: 0,
        "data-key": object.object,
        onpointerenter: on,
        onfocusin: on,
        onpointerleave: off,
        onfocusout: off,
      },
      h(
        "h3",
        {},
        h("span.badge", {}, number(place + 1)),
        object.entity
          ? [entityLink(object.entity, object.name), h("span.note", {}, `${percent(object.support)} support`)]
          : "No label",
      ),
      h(
        "ul",
        {},
        [...Map.groupBy(points, alike).values()].map(([point, ...others]) =>
          h(
            "li",
            {},
            h(
              "span",
              {},
              point.text.trim()
                ? link("review", { text: point.text }, typed(point.text))
                : h("em", {}, typed(point.flag || "no answer")),
              point.entity && point.name !== point.text && [" → ", typed(point.name)],
              h(
                "span.note",
                {},
                [point, ...others].map((one, index) => [index ? ", " : " · ", typed(one.annotator)]),
              ),
            ),
            h(
              "p.note",
              {},
              REASONS[point.reason] ?? point.reason,
              point.entity && `, ${percent(point.confidence)}`,
            ),
          ),
        ),
      ),
    );
  }

  return async () => {
    const { points, objects } = await get("image", { image: name });
    const members = Map.groupBy(points, (point) => point.object);
    const each = (make) => objects.map((object, place) => make(object, members.get(object.object), place));
    const people = new Set(points.map((point) => point.annotator)).size;
    redraw(
      top,
      heading(
        typed(name),
        `${counted(points.length, "mark")} by ${counted(people, "annotator")}, on ${counted(objects.length, "object")}.`,
      ),
    );
    redraw(marks, each(drawn));
    redrawFor(list, [points, objects], () => each(described));
    if (!kept.wasShown) byKey(list, points.find((point) => point.id === query.point)?.object ?? null)?.focus();
    kept.wasShown = true;
  };
}
