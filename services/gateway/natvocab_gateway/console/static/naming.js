// Naming given boxes, with the two ways to opt out of Silberer et al. 2020, Sec. 4.2.

import { button, field, h, kbd, redraw } from "./dom.js";
import { isComposing, NameField } from "./typing.js";
import { overBox } from "./viewer.js";

const OPT_OUTS = {
  Digit1: ["occluded", "It is hidden or unrecognizable"],
  Digit2: ["unclear box", "The box is unclear"],
};

export function naming(viewer, work, finish) {
  const { boxes } = work.task;
  const placeOf = (id) => boxes.findIndex((box) => box.object === id);
  const firstOpen = () => boxes.findIndex((box) => !work.mark(box.object));
  // Those that were there before this page. Later ones are another tab's.
  const drafts = new Set(work.drafts.map((draft) => draft.id));
  let place = 0;

  const name = new NameField(work, { enterkeyhint: "next" }, (event) => {
    if (event.key === "Escape") name.cancel();
    else if (event.key === "Enter" && !event.ctrlKey && !event.metaKey) (event.preventDefault(), next());
  });
  const [outline, position] = [h("span.box.asked"), h("span")];
  const previous = button("Previous box", () => (name.commit(), goTo(place - 1)), { "data-repeats": true });
  const optOuts = Object.values(OPT_OUTS).map(([flag, label]) => [flag, button(label, () => optOut(flag))]);
  viewer.frame.append(outline);

  function advance() {
    const following = !work.mark(name.id) ? place : place + 1 < boxes.length ? place + 1 : firstOpen();
    goTo(following < 0 ? place : following);
    if (following < 0) return finish();
  }

  function next() {
    name.commit({ confirms: true });
    return advance();
  }

  function optOut(flag) {
    name.cancel();
    work.change(name.id, { text: "", flag, deleted: false });
    return advance();
  }

  function goTo(index) {
    const { object } = boxes[(place = index)];
    const draft = drafts.has(object) && work.drafts.find((one) => one.id === object);
    name.open(object, { ...draft?.fields, deleted: false });
    draw();
    viewer.reveal(viewer.focus());
    name.input.focus();
  }

  function draw() {
    if (!name.isEdited) name.open(name.id, name.fields);
    Object.assign(outline.style, overBox(boxes[place]));
    redraw(position, `Box ${place + 1} of ${boxes.length}`);
    previous.disabled = place === 0;
    for (const [flag, control] of optOuts) control.ariaPressed = String(work.mark(name.id)?.flag === flag);
  }

  viewer.focus = () => ({
    x: (boxes[place].x_min + boxes[place].x_max) / 2,
    y: (boxes[place].y_min + boxes[place].y_max) / 2,
  });
  // AltGr, which types letters on many keyboards, is Ctrl and Alt on Windows.
  function onkeydown(event) {
    if (!event.altKey || event.ctrlKey || event.shiftKey || !(event.code in OPT_OUTS) || isComposing(event))
      return;
    event.preventDefault();
    optOut(OPT_OUTS[event.code][0]);
  }

  return {
    title: "Name the object in the box",
    panel: h(
      "div",
      { onkeydown },
      h("p.note.position", {}, position, previous),
      h("div.tools", {}, field("Name", name.input), button("Next", next)),
      h(
        "div.choices",
        {},
        optOuts.map(([, control]) => control),
      ),
    ),
    keys: [
      [kbd("Enter"), "next box"],
      [kbd("Alt 1"), "it is hidden"],
      [kbd("Alt 2"), "the box is unclear"],
    ],
    name,
    draw,
    commit: () => name.commit(),
    start: () => goTo([placeOf([...drafts][0]), firstOpen(), boxes.length - 1].find((one) => one >= 0)),
    // Goes on at the mark with this id, if there is one.
    resume: (id) => goTo(id ? placeOf(id) : place),
    // Shows a box that still needs an answer, if there is one.
    isUnfinished: () => firstOpen() >= 0 && (goTo(firstOpen()), true),
  };
}
