// Click & Type (Pont-Tuset et al. 2019, Sec. 3.1).

import { button, h, kbd, redraw, typed, UNAIDED } from "./dom.js";
import { atPoint, clamp, follow } from "./viewer.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const [STEP, FINE_STEP] = [0.02, 0.002];

export function clicking(viewer, work) {
  let cursor = { x: 0.5, y: 0.5 };
  let editing = null; // a click's place in the list, or one past the end, and where it is
  const [marks, crosshair, list] = [h("div.marks"), h("span.crosshair"), h("div")];
  const input = h("input.editor", {
    "aria-label": "Name of the object",
    hidden: true,
    ...UNAIDED,
    oninput: () => work.draft({ clicks: edited() }),
    onblur: () => document.hasFocus() && commit(),
    onpointerdown: (event) => event.stopPropagation(),
    onkeydown(event) {
      if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
      if (event.key === "Escape") close();
      else commit();
      viewer.stage.focus();
    },
  });
  viewer.frame.append(marks, crosshair);
  viewer.stage.append(input);

  const clicks = () => work.state.clicks;
  const store = (changed) => (work.change({ clicks: changed }), draw());
  const remove = (index) => (store(clicks().toSpliced(index, 1)), viewer.stage.focus());

  // A name that is left empty takes its mark away.
  function edited() {
    const { index, x, y } = editing;
    return clicks().toSpliced(index, 1, ...(input.value.trim() ? [{ x, y, text: input.value }] : []));
  }

  function edit(index, { x, y, text = "" }) {
    editing = { index, x, y };
    Object.assign(input, { hidden: false, value: text });
    aim({ x, y });
    draw();
    input.focus({ preventScroll: true });
    input.select();
  }

  function close() {
    editing = null;
    input.hidden = true;
    work.draft();
    draw();
  }

  function commit() {
    if (!editing) return;
    const changed = input.value !== (clicks()[editing.index]?.text ?? "") && edited();
    if (changed) work.change({ clicks: changed });
    close();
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

  function drag(index, down) {
    // Committing may take away a mark and renumber the rest, so a press during an edit does only that.
    if (editing) return follow(down, { moved() {}, clicked: commit, dropped: commit });
    const [pin, click, grip] = [down.currentTarget, clicks()[index], viewer.placeOf(down)];
    let place = click;
    follow(down, {
      moved(event) {
        const now = viewer.placeOf(event);
        place = { x: clamp(click.x + now.x - grip.x), y: clamp(click.y + now.y - grip.y) };
        Object.assign(pin.style, atPoint(place));
      },
      dropped: () => store(clicks().with(index, { ...click, ...place })),
      clicked: () => edit(index, click),
    });
  }

  function pin(click, index) {
    return h(
      click.x > 0.8 ? "button.pin.leftwards" : "button.pin",
      {
        type: "button",
        style: atPoint(click),
        "data-key": `pin ${index}`,
        "aria-label": `Mark: ${click.text}`,
        onpointerdown: (event) => drag(index, event),
        onfocus: () => (aim({ x: click.x, y: click.y }), viewer.reveal(click)),
        onkeydown(event) {
          if (event.key in ARROWS) store(clicks().with(index, { ...click, ...stepped(click, event) }));
          else if (event.key === "Delete" || event.key === "Backspace") remove(index);
          else if ((event.key === "Enter" || event.key === " ") && !event.ctrlKey && !event.metaKey)
            (event.preventDefault(), edit(index, click));
        },
      },
      h("span.tag", {}, typed(click.text)),
    );
  }

  function draw() {
    redraw(
      marks,
      clicks().map((click, index) => index !== editing?.index && pin(click, index)),
      editing && h("span.dot", { style: atPoint(editing) }),
    );
    redraw(
      list,
      clicks().length
        ? h(
            "ul.mine",
            {},
            clicks().map((click, index) =>
              h(
                "li",
                {},
                button(typed(click.text), () => (viewer.reveal(click), edit(index, click)), {
                  "aria-label": `Edit: ${click.text}`,
                  "data-key": `edit ${index}`,
                }),
                button("×", () => remove(index), { "aria-label": `Delete: ${click.text}` }),
              ),
            ),
          )
        : h("p.note", {}, "No marks yet. Click on an object."),
    );
    placeEditor();
  }

  viewer.onlayout = placeEditor;
  viewer.focus = () => cursor;
  viewer.onclick = (place) => (commit(), edit(clicks().length, place));
  viewer.stage.addEventListener("keydown", (event) => {
    if (event.target !== viewer.stage || event.ctrlKey || event.metaKey) return;
    if (event.key in ARROWS) stepped(cursor, event);
    else if (event.key === "Enter") (event.preventDefault(), edit(clicks().length, cursor));
  });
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
    draw,
    commit,
    start: () => viewer.stage.focus(),
  };
}
