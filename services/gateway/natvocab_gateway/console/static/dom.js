// Building pages. Strings only ever become text nodes or attribute values, never markup.

import { address } from "./api.js";

const SVG = "http://www.w3.org/2000/svg";
const NOTICE_MS = 6000;
const DOUBLE_CLICK = { ms: 400, pixels: 8 };

// The attributes of a field for a name, with nothing from the browser to bias what is typed.
export const UNAIDED = {
  maxlength: 1000,
  dir: "auto",
  autocomplete: "off",
  autocapitalize: "off",
  autocorrect: "off",
  spellcheck: "false",
};

const present = (children) =>
  children.flat(Infinity).filter((child) => child instanceof Node || typeof child === "string");

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...present(children));
  return element;
}

// `tag` may have classes, as in "p.note". A child that is neither a node nor a string is left out.
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = filled(document.createElement(name), attributes, children);
  element.classList.add(...classes);
  return element;
}

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS(SVG, tag), attributes, children);

// Replaces the content, and gives the focus back to the element with the same data-key.
export function redraw(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...present(children));
  if (key) (byKey(parent, key) ?? document.querySelector("main")).focus({ preventScroll: true });
}

// Redraws only for other data than last time, so that a selection, an open menu or a scrolled list stays.
const drawnData = new WeakMap();
export function redrawFor(parent, data, content) {
  const text = JSON.stringify(data);
  if (drawnData.get(parent) !== text) redraw(parent, content());
  drawnData.set(parent, text);
}

export const byKey = (parent, key) =>
  [...parent.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);

// Someone's own text, kept from reordering what is around it.
export const typed = (text) => h("bdi.typed", {}, text);
// Texts that differ only in case or spacing look like a repeat. None is left that is like `apart`.
export function distinct(texts, apart = "") {
  const keyOf = (text) => text.trim().replace(/\s+/g, " ").toLowerCase();
  const groups = Map.groupBy(texts, keyOf);
  groups.delete(keyOf(apart));
  return [...groups.values()].map(([first]) => first.trim());
}
export const number = (value) => value.toLocaleString("en");
export const counted = (value, noun, plural = `${noun}s`) =>
  `${number(value)} ${value === 1 ? noun : plural}`;
export const percent = (share, digits = 0) => `${(100 * share).toFixed(digits)}%`;
export const when = (seconds) =>
  new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const kbd = (key) => h("kbd", {}, key);
export const code = (text) => h("code", {}, text);

export function route(page, query = {}) {
  const search = new URLSearchParams(query).toString();
  return `#/${page}${search && `?${search}`}`;
}

export function link(page, query, ...children) {
  const href = route(page, query);
  return h("a", { href, "data-key": href }, children);
}

// `labels` has each page's label.
export function tabLinks(labels, current) {
  return Object.entries(labels).map(([page, label]) => {
    const anchor = link(page, {}, label);
    if (page === current) anchor.setAttribute("aria-current", "page");
    return anchor;
  });
}

// Gives a wrapper for actions. While one of them is on its way, none of them starts.
export function oneAtATime() {
  let isBusy = false;
  return (action) =>
    async (...given) => {
      if (isBusy) return;
      isBusy = true;
      try {
        await action(...given);
      } finally {
        isBusy = false;
      }
    };
}

// The second click on a control, or a key that is held, would act on whatever has been drawn in its place.
// Only a control with `data-repeats` takes them.
export function ignoreRepeats() {
  const ignore = (event) => (event.preventDefault(), event.stopImmediatePropagation());
  let last = null;
  // `detail` counts the clicks as the person's system does, but a touch screen may leave it at 1. It keeps
  // rising while they click on at a steady pace, and those later clicks are meant.
  const isSecond = (event) =>
    event.detail > 0 &&
    last &&
    (event.detail === 2 || event.timeStamp - last.timeStamp < DOUBLE_CLICK.ms) &&
    Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) < DOUBLE_CLICK.pixels;
  const onPress = (event) => {
    if (isSecond(event)) return ignore(event);
    if (event.type !== "click") return;
    last = event.detail > 0 && event.target.closest(":is(button, a):not([data-repeats])") ? event : null;
  };
  for (const type of ["mousedown", "click"]) addEventListener(type, onPress, true);
  const isCommand = ({ key, code, altKey }) => key === "Enter" || (altKey && code.startsWith("Digit"));
  addEventListener(
    "keydown",
    (event) => event.repeat && isCommand(event) && !event.target.matches("[data-repeats]") && ignore(event),
    true,
  );
}

export const entityLink = (entity, name) => link("entity", { id: entity }, typed(name));
export const button = (label, onclick, attributes = {}) =>
  h("button", { type: "button", onclick: oneAtATime()(onclick), ...attributes }, label);
export const download = (label, path, query) =>
  h("a.button", { href: address(path, query), download: true, "data-key": label }, label);
export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);
export const card = (title, ...children) => h("section.card", {}, title && h("h2", {}, title), children);
export const heading = (title, ...summary) =>
  h("div.heading", {}, h("h1", {}, title), h("p.note", {}, summary));
export const empty = (title, ...advice) => h("div.empty", {}, h("strong", {}, title), h("p", {}, advice));

export function form(onsubmit, ...children) {
  const submit = oneAtATime()(onsubmit);
  return h("form", { onsubmit: (event) => (event.preventDefault(), submit()) }, children);
}

// A header that starts with # is of a column of numbers.
export function table(headers, rows) {
  const kind = (column) => (headers[column].startsWith("#") ? ".number" : "");
  return h(
    "div.rows",
    {},
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          headers.map((header, column) => h(`th${kind(column)}`, { scope: "col" }, header.replace(/^#/, ""))),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((cells) =>
          h(
            "tr",
            {},
            cells.map((cell, column) => h(`td${kind(column)}`, {}, cell)),
          ),
        ),
      ),
    ),
  );
}

export const bar = (share) => h("span.track", {}, h("span.bar", { style: { width: percent(share, 1) } }));

// An image, or `standIn` for as long as it cannot be shown. Each starts as the last one ended, so that a
// dataset without pictures does not make what is below them jump.
let wasShown = true;
export function picture(src, alt, standIn) {
  const image = h("img", {
    src,
    alt,
    onload: () => ((wasShown = true), standIn.replaceWith(image)),
    onerror: () => ((wasShown = false), image.replaceWith(standIn)),
  });
  filled(standIn, { "data-stand-in": true, onretry: () => (image.src = src) }, []);
  return wasShown ? image : standIn;
}

export function retryPictures(root) {
  for (const standIn of root.querySelectorAll("[data-stand-in]")) standIn.dispatchEvent(new Event("retry"));
}

// Each point's surroundings, as a link to its image.
export function patches(points) {
  return h(
    "ul.patches",
    {},
    points.map((point) => {
      const box =
        point.x_min === null ? {} : { width: point.x_max - point.x_min, height: point.y_max - point.y_min };
      const place =
        point.x === null ? { x: 0.5, y: 0.5, width: 1, height: 1 } : { x: point.x, y: point.y, ...box };
      const source = address("patch", { image: point.image, ...place });
      const patch = picture(source, "", h("span.absent", {}, typed(point.image)));
      return h("li", {}, link("image", { name: point.image, point: point.id }, patch, typed(point.text)));
    }),
  );
}

let noticeTimer;
export function notify(...message) {
  const notice = document.getElementById("notice");
  redraw(notice, message);
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => redraw(notice), NOTICE_MS);
}
