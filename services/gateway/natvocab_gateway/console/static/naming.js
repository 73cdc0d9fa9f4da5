// Naming given boxes, with the two ways to opt out of Silberer et al. 2020, Sec. 4.2.

import { button, field, form, h, kbd, redraw, UNAIDED } from "./dom.js";
import { overBox } from "./viewer.js";

const OPT_OUTS = {
  Digit1: ["occluded", "It is hidden or unrecognizable"],
  Digit2: ["unclear box", "The box is unclear"],
};

export function naming(viewer, work, finish) {
  const { boxes } = work.task;
  const answerTo = (box) => work.state.namings.find((one) => one.object === box.object);
  const firstOpen = () => boxes.findIndex((box) => !answerTo(box));
  let place = firstOpen() < 0 ? boxes.length - 1 : firstOpen();

  const [outline, position, optOuts] = [h("span.box.asked"), h("p.note"), h("div.choices")];
  const input = h("input", {
    ...UNAIDED,
    oninput: () => work.draft({ namings: answered({ text: input.value }) }),
  });
  viewer.frame.append(outline);

  function answered({ text = "", flag = "" }) {
    const { object } = boxes[place];
    const others = work.state.namings.filter((one) => one.object !== object);
    return text.trim() || flag ? [...others, { object, text, flag }] : others;
  }

  function commit() {
    if (input.value !== (answerTo(boxes[place])?.text ?? ""))
      work.change({ namings: answered({ text: input.value }) });
  }

  function advance() {
    if (!answerTo(boxes[place])) return input.focus();
    const next = place + 1 < boxes.length ? place + 1 : firstOpen();
    return next < 0 ? finish() : goTo(next);
  }

  function optOut(flag) {
    input.value = "";
    work.change({ namings: answered({ flag }) });
    return advance();
  }

  function goTo(index) {
    place = index;
    draw();
    input.focus();
  }

  function draw() {
    if (firstOpen() >= 0) place = Math.min(place, firstOpen()); // an undo can open an earlier box again
    const box = boxes[place];
    Object.assign(outline.style, overBox(box));
    viewer.reveal(viewer.focus());
    input.value = answerTo(box)?.text ?? "";
    redraw(
      position,
      `Box ${place + 1} of ${boxes.length} `,
      place > 0 && button("Previous box", () => (commit(), goTo(place - 1))),
    );
    redraw(
      optOuts,
      Object.values(OPT_OUTS).map(([flag, label]) =>
        button(label, () => optOut(flag), { "aria-pressed": String(answerTo(box)?.flag === flag) }),
      ),
    );
  }

  viewer.focus = () => ({
    x: (boxes[place].x_min + boxes[place].x_max) / 2,
    y: (boxes[place].y_min + boxes[place].y_max) / 2,
  });
  const onkeydown = (event) =>
    event.altKey && event.code in OPT_OUTS && (event.preventDefault(), optOut(OPT_OUTS[event.code][0]));

  return {
    title: "Name the object in the box",
    panel: h(
      "div",
      { onkeydown },
      position,
      form(() => (commit(), advance()), h("div.tools", {}, field("Name", input), h("button", {}, "Next"))),
      optOuts,
    ),
    keys: [
      [kbd("Enter"), "next box"],
      [kbd("Alt 1"), "it is hidden"],
      [kbd("Alt 2"), "the box is unclear"],
    ],
    draw,
    commit,
    start: () => input.focus(),
    // Shows a box that still needs an answer, if there is one.
    isUnfinished: () => firstOpen() >= 0 && (goTo(firstOpen()), true),
  };
}
