// Changing the class list. Every change names the version that this tab has shown, so none is made unawares.

import { call, get } from "../api.js";
import { kbd, notify, typed } from "../dom.js";

export const LONG_PATIENCE_MS = 150_000; // for what reads every point

export class Editor {
  version = null;
  #me;
  #queue = Promise.resolve();
  #waiting = 0;

  constructor(me) {
    this.#me = me;
  }

  describe = () => get("class-list");

  // Call this as a description is drawn. It tells of a change that was made elsewhere.
  shown({ version, changes }) {
    if (this.#waiting > 0 || (this.version !== null && version <= this.version)) return;
    if (this.version !== null)
      notify(typed(changes[0].changed_by || "Somebody"), ": ", typed(changes[0].summary));
    this.version = version;
  }

  // This tab's changes, the latest last, for as long as nobody else has made one.
  get undoable() {
    const kept = JSON.parse(sessionStorage.getItem(`changes ${this.#me.id}`));
    return kept?.version === this.version ? kept.changes : [];
  }

  edit(edit, version) {
    return this.#change(() =>
      call("POST", "classes", { body: { version: version ?? this.version, ...edit } }),
    );
  }

  // With a draft, an upload or a reduced vocabulary. `query` has the version that it replaces.
  replace(path, query, body) {
    return this.#change(() => call("POST", `classes/${path}`, { query, body, patience: LONG_PATIENCE_MS }));
  }

  undo() {
    return this.#inTurn(async () => {
      const changes = this.undoable;
      const last = changes.pop();
      if (!last) return notify("This tab has no change to undo. History can go back further.");
      const { change } = await call("POST", "classes", {
        body: { version: this.version, undo: last.version },
      });
      this.#remember(change.version, changes);
      notify("Undid: ", typed(last.summary));
    });
  }

  #change(send) {
    return this.#inTurn(async () => {
      const { change } = await send();
      const earlier = change.version === this.version + 1 ? this.undoable : [];
      this.#remember(change.version, [...earlier, change]);
      notify(typed(change.summary), ". ", kbd("U"), " undoes it.");
    });
  }

  #remember(version, changes) {
    this.version = version;
    sessionStorage.setItem(`changes ${this.#me.id}`, JSON.stringify({ version, changes }));
  }

  // Quick changes go one after another. Once one fails, so do those that were waiting behind it.
  #inTurn(action) {
    if (this.#waiting++ === 0) this.#queue = Promise.resolve();
    this.#queue = this.#queue.then(action).finally(() => this.#waiting--);
    return this.#queue;
  }
}
