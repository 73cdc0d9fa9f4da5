// A long list with a search field, and a cursor that the arrows move. Rows can also be ticked.

import { UNAIDED, bar, button, h, number, redraw, typed } from "../dom.js";

const AT_ONCE = 200;
const STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 12, PageUp: -12, Home: -Infinity, End: Infinity };

export class Picker {
  // Each has a `key`, a `name` and `points`, and may have a `note`.
  items = [];
  ticked = new Set();
  limit = AT_ONCE;
  #key;
  #kept;
  #isAimed = true;
  #total = 0;
  #options;
  #wantsFocus = false;

  // `onmove` is called when the cursor or the ticks change, and `onwant` when the search or the limit does.
  constructor({ label, signal, start, kept, ...options }) {
    this.#options = options;
    this.#key = kept.key ?? start;
    this.#kept = kept;
    this.search = h("input", {
      ...UNAIDED,
      type: "search",
      "aria-label": `Search: ${label}`,
      placeholder: "Search  /",
      value: kept.search,
      oninput: () => this.restart(),
    });
    this.list = h("ul.options", {
      role: "listbox",
      tabindex: 0,
      "aria-label": label,
      "aria-multiselectable": options.hasTicks && "true",
      onclick: (event) => this.#clicked(event),
    });
    this.footer = h("p.tools");
    addEventListener("keydown", (event) => this.#pressed(event), { signal });
  }

  get current() {
    return this.items.find((item) => item.key === this.#key);
  }

  get sought() {
    return this.search.value.trim();
  }

  // The cursor goes to the first item of the next `show`.
  restart() {
    this.#key = undefined;
    [this.limit, this.#wantsFocus] = [AT_ONCE, false];
    return this.#options.onwant();
  }

  // An item that has gone leaves no cursor, so that a key never acts on another in its place.
  show(items, total = items.length) {
    const isNew = this.#key === undefined || this.#isAimed;
    if (this.#key === undefined) this.#key = items[0]?.key;
    this.limit = Math.max(this.limit, items.findIndex((item) => item.key === this.#key) + 1);
    [this.items, this.#total] = [items.slice(0, this.limit), total];
    const most = Math.max(1, ...this.items.map((item) => item.points));
    const row = ({ name, note, points }, place) =>
      h(
        "li",
        { role: "option", id: `option-${place}` },
        this.#options.hasTicks && h("span.tick"),
        typed(name),
        h("span.note", {}, note),
        h("span.count", {}, number(points)),
        bar(points / most),
      );
    redraw(this.list, this.items.map(row));
    redraw(
      this.footer,
      total > this.items.length && [
        button("Show more", () => this.#more(), { "data-key": "more", "data-repeats": true }),
        h("span.note", {}, `${number(this.items.length)} of ${number(total)}`),
      ],
      total === 0 && this.sought && h("span.note", {}, "Nothing matches."),
    );
    this.#mark({ scroll: isNew });
    this.#isAimed &&= !this.current;
    if (this.#wantsFocus && this.current) this.list.focus({ preventScroll: true });
    this.#wantsFocus = false;
  }

  // At an item that the next `show` will have.
  aim(key) {
    [this.#key, this.#isAimed] = [key, true];
    this.ticked.clear();
  }

  // To the nearest item that is not among these, which are about to go.
  leave(keys) {
    const place = this.items.indexOf(this.current);
    if (place < 0) return this.untick();
    const nearest = [...this.items.slice(place), ...this.items.slice(0, place).reverse()];
    this.items.forEach(({ key }, row) => keys.includes(key) && this.list.children[row].classList.add("dim"));
    this.#key = nearest.find((item) => !keys.includes(item.key))?.key ?? null;
    this.ticked.clear();
    this.#moved();
  }

  untick() {
    this.ticked.clear();
    this.#moved();
  }

  #more(limit = 2 * this.limit) {
    this.limit = limit;
    return this.#options.onwant();
  }

  #mark({ scroll }) {
    Object.assign(this.#kept, { key: this.current?.key, search: this.search.value });
    this.list.removeAttribute("aria-activedescendant");
    this.items.forEach(({ key }, place) => {
      const [row, isCurrent] = [this.list.children[place], key === this.#key];
      row.classList.toggle("current", isCurrent);
      row.ariaSelected = String(this.#options.hasTicks ? this.ticked.has(key) : isCurrent);
      if (!isCurrent) return;
      this.list.setAttribute("aria-activedescendant", row.id);
      // Only the list scrolls, and not the page around it.
      const least = row.offsetTop + row.offsetHeight - this.list.clientHeight;
      if (scroll) this.list.scrollTop = Math.min(Math.max(this.list.scrollTop, least), row.offsetTop);
    });
  }

  #moved() {
    this.#mark({ scroll: true });
    this.#options.onmove();
  }

  #toggle() {
    if (this.#options.hasTicks && this.current && !this.ticked.delete(this.#key)) this.ticked.add(this.#key);
  }

  #clicked(event) {
    const place = [...this.list.children].indexOf(event.target.closest("li"));
    if (place < 0) return;
    const from = this.items.indexOf(this.current);
    this.#key = this.items[place].key;
    if (event.shiftKey) this.#tickRange(from, place);
    else if (event.target.matches(".tick") || event.ctrlKey || event.metaKey) this.#toggle();
    this.#moved();
  }

  #tickRange(from, to) {
    if (!this.#options.hasTicks || from < 0) return;
    for (const item of this.items.slice(Math.min(from, to), Math.max(from, to) + 1))
      this.ticked.add(item.key);
  }

  #pressed(event) {
    const { key, target } = event;
    const isSearching = target === this.search;
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey || !this.list.offsetParent)
      return;
    if (document.querySelector("dialog[open]") || (!isSearching && target.matches("input, select"))) return;
    if (isSearching) {
      if (key !== "Enter" && key !== "ArrowDown") return;
      // Until what was sought is shown, a key must not act on what was there before.
      this.#wantsFocus = !this.current;
      if (this.current) this.list.focus({ preventScroll: true });
    } else if (key === "/") {
      this.search.focus();
      this.search.select();
    } else if (key === " " && !target.matches("button")) {
      this.#toggle();
      this.#moved();
    } else if (key === "Escape") this.untick();
    else if (Object.hasOwn(STEPS, key) && this.items.length) this.#step(STEPS[key], event.shiftKey);
    else return;
    event.preventDefault();
  }

  async #step(by, isTicking) {
    if (by === Infinity && this.#total > this.items.length) await this.#more(this.#total);
    const from = this.items.indexOf(this.current);
    const to = Math.min(Math.max(from + by, 0), this.items.length - 1);
    if (isTicking) this.#tickRange(from, to);
    this.#key = this.items[to].key;
    this.list.focus({ preventScroll: true });
    this.#moved();
    if (to === this.items.length - 1 && this.#total > this.limit) this.#more();
  }
}
