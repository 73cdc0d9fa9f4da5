// What the server does not have yet of an annotator's work: changed marks, and drafts of names that are being
// typed. A browser's tabs share it. Each entry has a key of its own, so that no tab writes over another's.

const ownerOf = (me) => JSON.stringify(["natvocab", me.dataset, me.name]);
const keysFrom = (start) => Object.keys(localStorage).filter((key) => key.startsWith(start));

// The images that have changed marks and, if asked for, those that have drafts.
export function unsentImages(me, { withDrafts }) {
  const owner = ownerOf(me);
  const entries = keysFrom(`${owner}[`).map((key) => JSON.parse(key.slice(owner.length)));
  const images = entries.filter(([, kind]) => withDrafts || kind === "mark").map(([image]) => image);
  const released = withDrafts ? keysFrom(`${owner} `).map((key) => key.slice(owner.length + 1)) : [];
  return [...new Set([...images, ...released])];
}

export class Outbox {
  #kept = new Map(); // this tab's own, which a full storage cannot lose

  constructor(me, image) {
    Object.assign(this, { owner: ownerOf(me), image });
  }

  // As pairs of a key and a value. `kind` is "mark" or "draft".
  entries(kind) {
    const start = this.#key(kind).slice(0, -1);
    const stored = keysFrom(start).map((key) => [key, JSON.parse(localStorage.getItem(key))]);
    return [...new Map([...stored, ...this.#kept])].filter(([key, value]) => value && key.startsWith(start));
  }

  put(value, kind, ...names) {
    const key = this.#key(kind, ...names);
    this.#kept.set(key, value);
    try {
      localStorage.setItem(key, JSON.stringify(value));
    } catch (error) {
      if (error.name !== "QuotaExceededError") throw error;
    }
  }

  remove(entries) {
    for (const [key] of entries) (this.#kept.delete(key), localStorage.removeItem(key));
  }

  // Gives whether there were changed marks.
  discard() {
    const marks = this.entries("mark");
    this.remove([...marks, ...this.entries("draft")]);
    this.takeReleasedState();
    return marks.length > 0;
  }

  // Version 0.1.0 kept a page's whole state, with no telling what in it was new, old or half typed.
  takeReleasedState() {
    const key = `${this.owner} ${this.image}`;
    const { clicks = [], namings = [] } = JSON.parse(localStorage.getItem(key)) ?? {};
    localStorage.removeItem(key);
    return [...clicks, ...namings];
  }

  #key(...parts) {
    return this.owner + JSON.stringify([this.image, ...parts]);
  }
}
