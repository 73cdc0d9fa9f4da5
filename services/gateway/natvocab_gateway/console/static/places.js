// Where the user was on each page of this tab's history, for Back, Forward and a reload.

import { byKey } from "./dom.js";

const MOST_KEPT = 50;

const places = new Map(JSON.parse(sessionStorage.getItem("places")));
let current = null; // none while a page is being drawn, when the browser scrolls by itself

history.scrollRestoration = "manual";
addEventListener("scroll", () => current && (current.scrolled = scrollY));
addEventListener("focusin", ({ target }) => current && target.dataset.key && (current.key = target.dataset.key));
addEventListener("pagehide", () =>
  sessionStorage.setItem("places", JSON.stringify([...places].slice(-MOST_KEPT))),
);

// The place of the history's current entry. `kept` is for the page to fill. A place in another person's
// dataset is not taken over.
export function enter(me) {
  current = null;
  if (!history.state) history.replaceState(Math.random(), "");
  const id = `${me.id} ${history.state}`;
  if (!places.has(id)) places.set(id, { kept: {}, scrolled: 0 });
  return places.get(id);
}

// Once the page is drawn.
export function resume(place, root) {
  if (place.key) byKey(root, place.key)?.focus({ preventScroll: true });
  if (place.scrolled) scrollTo(0, place.scrolled);
  current = place;
}
