// An annotator's work on one image. Every change is kept in the browser at once, and until the server has it.

import { call } from "./api.js";

const RETRY_MS = 1500;

const keyStart = (me) => `${JSON.stringify(["natvocab", me.dataset, me.name])} `;

// An image with changes that the server does not have, if there is one.
export const unsentImage = (me) =>
  Object.keys(localStorage)
    .find((key) => key.startsWith(keyStart(me)))
    ?.slice(keyStart(me).length);

export class Work {
  #history = [];
  #isDrafting = false;
  #pending = null; // what the server does not have yet
  #sending = Promise.resolve();
  #shown; // every place that has had a mark here; a save leaves the rest, which another tab made

  // `report` hears the error that keeps the work from being saved, or else whether it is saved.
  constructor(task, me, report, signal) {
    Object.assign(this, { task, me, report, signal });
    this.key = keyStart(me) + task.image;
    const draft = JSON.parse(localStorage.getItem(this.key));
    const { clicks, namings, shown = [] } = draft ?? task;
    [this.state, this.#shown] = [{ clicks, namings }, shown];
    this.#noteShown();
    if (draft) this.#keep();
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  change(part) {
    this.#history.push(this.state);
    this.state = { ...this.state, ...part };
    this.#keep();
  }

  undo() {
    if (!this.canUndo) return;
    this.state = this.#history.pop();
    this.#keep();
  }

  // For what is being typed: it survives a reload, but the server does not hear of it yet.
  draft(part = {}) {
    this.#isDrafting = Object.keys(part).length > 0;
    if (this.#isDrafting || this.#pending)
      localStorage.setItem(this.key, JSON.stringify({ ...this.state, ...part, shown: this.#shown }));
    else localStorage.removeItem(this.key);
  }

  // Throws if the server cannot take it now.
  finish() {
    this.#pending = this.state;
    return this.#inTurn(() => this.#send(true)).finally(() => this.#flush());
  }

  #noteShown() {
    const { clicks, namings } = this.state;
    const places = [...this.#shown, ...clicks.map(({ x, y }) => [x, y]), ...namings.map((one) => one.object)];
    this.#shown = [...new Map(places.map((place) => [String(place), place])).values()];
  }

  #keep() {
    this.#noteShown();
    this.#pending = this.state;
    this.draft();
    this.report(false);
    this.#flush();
  }

  #flush() {
    this.#inTurn(() => this.#pending && this.#send(false)).catch((error) => {
      clearTimeout(this.retry);
      if (error.mayPass && !this.signal.aborted) this.retry = setTimeout(() => this.#flush(), RETRY_MS);
    });
  }

  // One request at a time, so that an older state never lands after a newer one.
  #inTurn(step) {
    const turn = this.#sending.then(step);
    this.#sending = turn.catch((error) => this.report(error));
    return turn;
  }

  async #send(finished) {
    const sent = this.state;
    await call("PUT", "work", {
      body: { annotator: this.me.name, image: this.task.image, ...sent, shown: this.#shown, finished },
    });
    if (this.state !== sent) return;
    this.#pending = null;
    if (!this.#isDrafting) this.draft();
    this.report(true);
  }
}
