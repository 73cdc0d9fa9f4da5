// An image that can be zoomed and panned. Places are fractions of the image, and what is put in `frame` is
// positioned in percent, so that neither zoom nor the window's size can shift a mark.

import { address } from "./api.js";
import { button, h, percent } from "./dom.js";

const MOST_ZOOM = 32;
const ZOOM_STEP = 1.5;
const DRAG_PIXELS = { mouse: 4, other: 10 };
const WHEEL_NOTCH = { wheel: 100, pinch: 40 }; // a touchpad sends a pinch as a wheel with Ctrl

export const clamp = (value, least = 0, most = 1) => Math.min(Math.max(value, least), most);
export const atPoint = ({ x, y }) => ({ left: percent(x, 4), top: percent(y, 4) });
export const overBox = (box) => ({
  ...atPoint({ x: box.x_min, y: box.y_min }),
  width: percent(box.x_max - box.x_min, 4),
  height: percent(box.y_max - box.y_min, 4),
});

const distance = (one, other) => Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);

export class Viewer {
  #zoom = 1;
  #centre = { x: 0.5, y: 0.5 }; // the place in the middle of the stage
  #gesture = null; // of the pointers that are down
  onclick = null;
  onlayout = null;

  constructor(image, label) {
    this.picture = h("img", { src: address("picture", { image }), alt: "", draggable: "false" });
    this.frame = h("div.frame", {}, this.picture);
    this.stage = h("div.stage", { tabindex: 0, role: "application", "aria-label": label }, this.frame);
    this.stage.addEventListener("pointerdown", (event) => this.#press(event));
    this.stage.addEventListener("keydown", (event) => this.#key(event));
    this.stage.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        const notches = -event.deltaY / WHEEL_NOTCH[event.ctrlKey ? "pinch" : "wheel"];
        this.zoomBy(ZOOM_STEP ** clamp(notches, -1, 1), this.placeOf(event));
      },
      { passive: false },
    );
    new ResizeObserver(() => this.#layOut()).observe(this.stage);
    this.focus = () => this.#centre; // the place that keys and buttons zoom around
  }

  // Resolves to whether there is a picture.
  loaded() {
    return new Promise((resolve) => {
      if (this.picture.complete) resolve(this.picture.naturalWidth > 0);
      this.picture.onload = () => resolve(true);
      this.picture.onerror = () => resolve(false);
    });
  }

  get zoom() {
    return this.#zoom;
  }

  // A press leaves the focus where it is, such as in a name that is being typed.
  buttons() {
    const zooming = (label, factor, attributes) =>
      button(label, () => this.zoomBy(factor), {
        "data-repeats": true,
        onmousedown: (event) => event.preventDefault(),
        ...attributes,
      });
    return [
      zooming("−", 1 / ZOOM_STEP, { "aria-label": "Zoom out" }),
      zooming("+", ZOOM_STEP, { "aria-label": "Zoom in" }),
      zooming("Fit", 0),
    ];
  }

  // Follows a pointer that went down, to tell a drag from a click. A second one cancels both, and pinches.
  follow(down, { moved, dropped, cancelled, clicked }) {
    if (down.button !== 0) return;
    down.preventDefault();
    down.stopPropagation();
    if (!down.isPrimary) return this.#gesture?.(down);

    const [over, pointers] = [new AbortController(), new Map([[down.pointerId, down]])];
    const least = DRAG_PIXELS[down.pointerType] ?? DRAG_PIXELS.other;
    const listen = (type, handler) =>
      addEventListener(type, (event) => pointers.has(event.pointerId) && handler(event), {
        signal: over.signal,
      });
    let kind = "click";
    this.#gesture = (another) => {
      if (kind === "drag") cancelled?.();
      kind = "pinch";
      pointers.set(another.pointerId, another);
    };
    listen("pointermove", (event) => {
      const before = [...pointers.values()];
      pointers.set(event.pointerId, event);
      if (kind === "click" && distance(event, down) > least) kind = "drag";
      if (kind === "drag") moved?.(event);
      else if (pointers.size > 1) this.#pinch(before, [...pointers.values()]);
    });
    const lift = (outcomes) => (event) => {
      pointers.delete(event.pointerId);
      if (pointers.size) return;
      over.abort();
      this.#gesture = null;
      outcomes[kind]?.();
    };
    listen("pointerup", lift({ click: clicked, drag: dropped }));
    listen("pointercancel", lift({ drag: cancelled }));
  }

  placeOf({ clientX, clientY }) {
    const { left, top, width, height } = this.picture.getBoundingClientRect();
    return { x: (clientX - left) / width, y: (clientY - top) / height };
  }

  // `fixed` stays where it is on the screen.
  zoomBy(factor, fixed = this.focus()) {
    const zoom = clamp(this.#zoom * factor, 1, MOST_ZOOM);
    for (const axis of ["x", "y"])
      this.#centre[axis] = fixed[axis] + ((this.#centre[axis] - fixed[axis]) * this.#zoom) / zoom;
    this.#zoom = zoom;
    this.#layOut();
  }

  // Pans as little as it takes to have a place well in view.
  reveal(place) {
    const seen = this.#seen();
    for (const axis of ["x", "y"])
      this.#centre[axis] = clamp(
        this.#centre[axis],
        place[axis] - 0.45 * seen[axis],
        place[axis] + 0.45 * seen[axis],
      );
    this.#layOut();
  }

  #size() {
    const { naturalWidth, naturalHeight } = this.picture;
    const scale =
      this.#zoom * Math.min(this.stage.clientWidth / naturalWidth, this.stage.clientHeight / naturalHeight);
    return { x: scale * naturalWidth, y: scale * naturalHeight };
  }

  // How much of the image the stage has room for.
  #seen() {
    const size = this.#size();
    return { x: this.stage.clientWidth / size.x, y: this.stage.clientHeight / size.y };
  }

  #layOut() {
    if (!this.picture.naturalWidth || !this.stage.clientWidth) return;
    const [size, seen] = [this.#size(), this.#seen()];
    for (const axis of ["x", "y"]) {
      const half = Math.min(seen[axis], 1) / 2;
      this.#centre[axis] = clamp(this.#centre[axis], half, 1 - half);
    }
    // Whole pixels, since that is where a browser paints an image.
    const pixels = (value) => `${Math.round(value)}px`;
    Object.assign(this.frame.style, {
      width: pixels(size.x),
      height: pixels(size.y),
      left: pixels(this.stage.clientWidth / 2 - this.#centre.x * size.x),
      top: pixels(this.stage.clientHeight / 2 - this.#centre.y * size.y),
    });
    this.onlayout?.();
  }

  #press(down) {
    const [from, size, place] = [{ ...this.#centre }, this.#size(), this.placeOf(down)];
    this.follow(down, {
      moved: ({ clientX, clientY }) => {
        this.#centre = {
          x: from.x - (clientX - down.clientX) / size.x,
          y: from.y - (clientY - down.clientY) / size.y,
        };
        this.#layOut();
      },
      clicked: () => place.x === clamp(place.x) && place.y === clamp(place.y) && this.onclick?.(place),
    });
  }

  // What was between the fingers stays between them.
  #pinch(before, after) {
    const [from, to] = [before, after].map(([one, other]) => ({
      clientX: (one.clientX + other.clientX) / 2,
      clientY: (one.clientY + other.clientY) / 2,
      spread: Math.max(distance(one, other), 1),
    }));
    const size = this.#size();
    const held = this.placeOf(from);
    this.#centre.x -= (to.clientX - from.clientX) / size.x;
    this.#centre.y -= (to.clientY - from.clientY) / size.y;
    this.zoomBy(to.spread / from.spread, held);
  }

  #key(event) {
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP, 0: 0 }[event.key];
    if (factor !== undefined && !event.target.matches("input") && !event.ctrlKey && !event.metaKey)
      this.zoomBy(factor);
  }
}
