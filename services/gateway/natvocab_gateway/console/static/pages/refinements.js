// The embedder's suggestions, one at a time.

import { get, latest } from "../api.js";
import { card, code, empty, h, oneAtATime, patches, percent, redraw, typed } from "../dom.js";
import {
  decide,
  keyed,
  listenForKeys,
  reviewHeading,
  senseLabel,
  undoMyLast,
} from "../reviewing.js";

export function refinements({ root, me, signal }) {
  const off = { disabled: me.role !== "reviewer" };
  const inTurn = oneAtATime();
  let current = null; // a point's id
  const detail = h("div.narrow");
  root.append(
    reviewHeading(
      "refinements",
      "Points that look like a more specific class. A decision holds for that point alone.",
    ),
    detail,
  );
  listenForKeys(root, signal);

  const goTo = (id) => ((current = id), refresh());
  const undoing = () =>
    keyed(
      "U",
      "Undo",
      inTurn(async () => goTo((await undoMyLast(me))?.point ?? current)),
      off,
    );

  const refresh = latest(
    () => get("refinements"),
    ({ refinements }) => {
      if (!refinements.length) {
        return redraw(
          detail,
          card(
            null,
            empty(
              "No suggestions are open",
              "They come from the embedder, which ",
              code("natvocab up --images FOLDER"),
              " starts, once a class has examples of its kinds.",
            ),
            h("p.centred", {}, undoing()),
          ),
        );
      }
      const place = Math.max(
        refinements.findIndex((one) => one.point.id === current),
        0,
      );
      const { point, suggested, confidence } = refinements[place];
      const onward = () => goTo(refinements[(place + 1) % refinements.length].point.id);
      const settle = (entity, ...outcome) =>
        inTurn(async () => {
          await decide({ point: point.id, image: point.image, entity }, outcome);
          await onward();
        });
      current = point.id;
      redraw(
        detail,
        h(
          "section.card",
          {},
          h(
            "h2.subject",
            {},
            h("span", {}, typed(point.name), " → ", typed(suggested.name)),
            h("span.note", {}, `${percent(confidence)} sure`),
          ),
          patches([point]),
          h(
            "div.choices",
            {},
            keyed(
              "1",
              ["Accept: ", senseLabel(suggested)],
              settle(suggested.entity, "The point now means ", typed(suggested.name), "."),
              off,
            ),
            keyed(
              "0",
              ["Decline: it stays ", h("strong", {}, typed(point.name))],
              settle("", "Declined."),
              off,
            ),
          ),
          h("p.tools", {}, keyed("S", "Skip", inTurn(onward)), undoing()),
        ),
      );
    },
  );
  return refresh;
}
