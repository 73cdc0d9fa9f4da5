// An image that can be zoomed and panned. Places are fractions of the image, and what is put in `frame` is
// positioned in percent, so that neither zoom nor the window's size can shift a mark.

import { address } from "./api.js";
import { button, h, percent } from "./dom.js";

const MOST_ZOOM = 32;
const ZOOM_STEP = 1.5;
const DRAG_PIXELS = 4;

export const clamp = (value, least = 0, most = 1) => Math.min(Math.max(value, least), most);
export const atPoint = ({ x, y }) => ({ left: percent(x, 4), top: percent(y, 4) });
export const overBox = (box) => ({
  ...atPoint({ x: box.x_min, y: box.y_min }),
  width: percent(box.x_max - box.x_min, 4),
  height: percent(box.y_max - box.y_min, 4),
});

// Follows a pointer that went down, to tell a drag from a click.
export function follow(down, { moved, dropped, clicked }) {
  if (down.button !== 0 || !down.isPrimary) return;
  down.preventDefault();
  down.stopPropagation();
  const over = new AbortController();
  const listen = (type, handler) => addEventListener(type, handler, { signal: over.signal });
  let isDrag = false;
  listen("pointermove", (event) => {
    isDrag ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > DRAG_PIXELS;
    if (isDrag) moved(event);
  });
  listen("pointerup", () => (over.abort(), isDrag ? dropped?.() : clicked?.()));
  listen("pointercancel", () => (over.abort(), isDrag && dropped?.()));
}

export class Viewer {
  #zoom = 1;
  #centre = { x: 0.5, y: 0.5 }; // the place in the middle of the stage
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
        this.zoomBy(ZOOM_STEP ** clamp(-event.deltaY / 100, -1, 1), this.placeOf(event));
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

  buttons() {
    return [
      button("−", () => this.zoomBy(1 / ZOOM_STEP), { "aria-label": "Zoom out" }),
      button("+", () => this.zoomBy(ZOOM_STEP), { "aria-label": "Zoom in" }),
      button("Fit", () => this.zoomBy(0)),
    ];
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
    follow(down, {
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

  #key(event) {
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP, 0: 0 }[event.key];
    if (factor !== undefined && !event.target.matches("input") && !event.ctrlKey && !event.metaKey)
      this.zoomBy(factor);
  }
}
