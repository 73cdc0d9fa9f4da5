// Click & Type (Pont-Tuset et al. 2019, Sec. 3.1).

import { button, byKey, h, kbd, redraw, typed } from "./dom.js";
import { NameField } from "./typing.js";
import { atPoint, clamp } from "./viewer.js";
import { newId } from "./work.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [STEP, FINE_STEP] = [0.02, 0.002];

export function clicking(viewer, work, signal) {
  let cursor = { x: 0.5, y: 0.5 };
  let editing = null; // the place of the mark that is being named
  const restored = work.drafts;
  const [marks, crosshair, list] = [h("div.marks"), h("span.crosshair"), h("div")];
  const name = new NameField(
    work,
    {
      "aria-label": "Name of the object",
      class: "editor",
      enterkeyhint: "done",
      hidden: true,
      onpointerdown: (event) => event.stopPropagation(),
    },
    (event) => {
      if (event.key === "Escape") name.cancel();
      else if (event.key === "Tab") name.commit();
      else if (event.key === "Enter" && !event.ctrlKey && !event.metaKey) name.commit({ confirms: true });
      else return;
      close();
      if (event.key !== "Tab") (event.preventDefault(), restoreNext());
    },
  );
  const { input } = name;
  viewer.frame.append(marks, crosshair);
  viewer.stage.append(input);

  const change = (id, fields) => (commit(), work.change(id, fields), draw());
  const remove = (id) => (change(id, { deleted: true }), viewer.stage.focus());
  const add = ({ x, y }) => edit(newId(), { x, y, deleted: false });

  function edit(id, fields = {}) {
    commit();
    const { x, y } = work.mark(id) ?? fields;
    if (x === undefined) return;
    name.open(id, fields);
    editing = { x, y };
    input.hidden = false;
    aim(editing);
    draw();
    input.focus({ preventScroll: true });
    if (!name.isRestored) input.select();
  }

  function restoreNext() {
    const draft = restored.shift();
    if (draft) edit(draft.id, draft.fields);
  }

  function close() {
    editing = null;
    viewer.stage.focus({ preventScroll: true });
    input.hidden = true;
    draw();
  }

  // Not on losing the focus: drawing the list anew would take a control from under a press, and a reload can blur.
  function commit() {
    if (editing) (name.commit(), close());
  }

  function placeEditor() {
    if (!editing) return;
    const { frame, stage } = viewer;
    const [x, y] = [
      frame.offsetLeft + editing.x * frame.offsetWidth,
      frame.offsetTop + editing.y * frame.offsetHeight,
    ];
    const isLow = y + 60 > stage.clientHeight;
    input.style.left = `${clamp(x - input.offsetWidth / 2, 4, stage.clientWidth - input.offsetWidth - 4)}px`;
    input.style.top = `${clamp(isLow ? y - 52 : y + 16, 4, stage.clientHeight - 40)}px`;
  }

  function aim(place) {
    cursor = place;
    Object.assign(crosshair.style, atPoint(place));
  }

  function stepped({ x, y }, event) {
    event.preventDefault();
    const [across, down] = ARROWS[event.key].map(
      (sign) => (sign * (event.shiftKey ? FINE_STEP : STEP)) / viewer.zoom,
    );
    const place = { x: clamp(x + across), y: clamp(y + down) };
    aim(place);
    viewer.reveal(place);
    return place;
  }

  function drag(mark, down) {
    const grip = viewer.placeOf(down);
    let place;
    viewer.follow(down, {
      moved(event) {
        const now = viewer.placeOf(event);
        place = { x: clamp(mark.x + now.x - grip.x), y: clamp(mark.y + now.y - grip.y) };
        Object.assign(byKey(marks, `pin ${mark.id}`)?.style ?? {}, atPoint(place));
      },
      dropped: () => change(mark.id, place),
      cancelled: draw,
      clicked: () => edit(mark.id),
    });
  }

  function pin(mark) {
    const { id, x, y, text } = mark;
    return h(
      x > 0.8 ? "button.pin.leftwards" : "button.pin",
      {
        type: "button",
        style: atPoint(mark),
        "data-key": `pin ${id}`,
        "aria-label": `Mark: ${text}`,
        onpointerdown: (event) => drag(mark, event),
        onfocus: () => (aim({ x, y }), viewer.reveal(mark)),
        onkeydown(event) {
          if (event.key in ARROWS) change(id, stepped(mark, event));
          else if (event.key === "Delete" || event.key === "Backspace") remove(id);
          else if ((event.key === "Enter" || event.key === " ") && !event.ctrlKey && !event.metaKey)
            (event.preventDefault(), edit(id));
        },
      },
      h("span.tag", {}, typed(text)),
    );
  }

  function row(mark) {
    const { id, text } = mark;
    return h(
      "li",
      {},
      button(typed(text), () => (viewer.reveal(mark), edit(id)), {
        "aria-label": `Edit: ${text}`,
        "data-key": `edit ${id}`,
      }),
      button("×", () => remove(id), { "aria-label": `Delete: ${text}`, "data-key": `delete ${id}` }),
    );
  }

  function draw() {
    // The dot takes the second half of a double click on a mark, which would otherwise make a new one.
    const onpointerdown = (event) => viewer.follow(event, {});
    redraw(
      marks,
      work.marks.map((mark) => !(editing && mark.id === name.id) && pin(mark)),
      editing && h("span.dot", { style: atPoint(editing), onpointerdown }),
    );
    redraw(
      list,
      work.marks.length
        ? h("ul.mine", {}, work.marks.map(row))
        : h("p.note", {}, "No marks yet. Click on an object."),
    );
    placeEditor();
  }

  viewer.onlayout = placeEditor;
  viewer.focus = () => cursor;
  viewer.onclick = add;
  viewer.stage.addEventListener("keydown", (event) => {
    if (event.target !== viewer.stage || event.ctrlKey || event.metaKey) return;
    if (event.key in ARROWS) stepped(cursor, event);
    else if (event.key === "Enter") (event.preventDefault(), add(cursor));
  });
  const isBeside = (event) => !event.composedPath().some((one) => one.matches?.("button, .stage"));
  addEventListener("click", (event) => isBeside(event) && !name.isRestored && commit(), { signal });
  aim(cursor);

  return {
    title: "Click on each object and type its name",
    panel: list,
    keys: [
      [kbd("←↑↓→"), "aim, or move a mark"],
      [kbd("Enter"), "mark, edit or confirm"],
      [kbd("Tab"), "go to a mark"],
      [kbd("Del"), "delete it"],
      [[kbd("+"), kbd("−"), kbd("0")], "zoom; drag to pan"],
    ],
    name,
    draw,
    commit,
    start: () => (close(), restoreNext()),
    resume: close,
  };
}
