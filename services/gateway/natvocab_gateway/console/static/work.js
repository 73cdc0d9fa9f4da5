// An annotator's marks on one image. Each part of a mark has a version, which is the time of its last change,
// and the highest wins here as on the server. So changes may arrive late, twice or from several tabs.

import { call } from "./api.js";
import { Outbox } from "./outbox.js";

const RETRY_MS = 1500;
const PARTS = { name_version: ["text", "flag"], place_version: ["x", "y"], presence_version: ["deleted"] };
const ABSENT = {
  text: "",
  flag: "",
  x: 0,
  y: 0,
  deleted: true,
  name_version: 0,
  place_version: 0,
  presence_version: 0,
};

// How far the server's clock is ahead of this device's.
let clockOffset = 0;

export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

// The server read its clock between the request and the answer. The offset moves only as far as that demands.
async function callAndSetClock(method, path, options, workIn = (answer) => answer) {
  const asked = Date.now();
  const answer = await call(method, path, options);
  const time = workIn(answer)?.time;
  if (time) clockOffset = Math.min(Math.max(clockOffset, time - Date.now()), time - asked);
  return answer;
}

// The next task or, given its image, an earlier one.
export const takeTask = (image = "") =>
  callAndSetClock("POST", "task", { query: { image } }, (task) => task.work);

export class Work {
  #marks = new Map(); // by id, deleted ones too
  #undoing = [];
  #redoing = [];
  #outbox;
  #sending = Promise.resolve();
  #retry;
  #isClosed = false;
  error = null; // which kept the last request from succeeding
  onstatus = null; // when `error`, `isSaved`, `isFinished` or the drafts may have changed
  onmarks = null; // when marks were changed elsewhere

  constructor(task, me) {
    this.task = task;
    this.#outbox = new Outbox(me, task.image);
    this.#receive(task.work);
    this.#draftReleasedState();
  }

  get marks() {
    return [...this.#marks.values()].filter((mark) => !mark.deleted);
  }

  get isSaved() {
    return this.#outbox.entries("mark").length === 0;
  }

  // Undefined for one that is deleted.
  mark(id) {
    return this.#stateOf(id).deleted ? undefined : this.#marks.get(id);
  }

  // Only the parts that `fields` names get a new version, so a move neither reverts a name nor ends a deletion.
  change(id, fields) {
    this.#undoing.push(this.#apply(id, fields));
    this.#redoing = [];
  }

  // Both give the mark's id, or false if it was changed elsewhere since and so is left alone.
  undo() {
    return this.#reverse(this.#undoing, this.#redoing);
  }

  redo() {
    return this.#reverse(this.#redoing, this.#undoing);
  }

  // A draft survives a reload, and the server never hears of it. It ends when its mark is renamed or deleted.
  get drafts() {
    const isOver = ([, draft]) =>
      ["name_version", "presence_version"].some((name) => this.#stateOf(draft.id)[name] > draft[name]);
    this.#outbox.remove(this.#outbox.entries("draft").filter(isOver));
    return this.#outbox.entries("draft").map(([, draft]) => draft);
  }

  keepDraft(id, fields) {
    const { name_version, presence_version } = this.#stateOf(id);
    this.#outbox.put({ id, fields, name_version, presence_version }, "draft", id);
    this.onstatus?.();
  }

  dropDraft(id) {
    this.#outbox.remove(this.#outbox.entries("draft").filter(([, draft]) => draft.id === id));
    this.onstatus?.();
  }

  // Sends what is unsent and fetches what was changed elsewhere. A failure is kept in `error`.
  sync() {
    return this.#inTurn(() => this.#isClosed || this.#exchange()).catch(() => {});
  }

  // Throws if the server cannot take it now.
  async leave({ finish }) {
    if (finish || !this.isSaved) await this.#inTurn(() => this.#exchange({ finish }));
    if (finish && this.isFinished) this.#outbox.remove(this.#outbox.entries("draft"));
  }

  // Tries once, and gives whether all is saved.
  async flush() {
    await this.sync();
    this.close();
    return this.isSaved;
  }

  close() {
    this.#isClosed = true;
    this.onstatus = this.onmarks = null;
  }

  #stateOf(id) {
    return this.#marks.get(id) ?? { id, ...ABSENT };
  }

  // Gives the step that reverses it.
  #apply(id, fields) {
    const earlier = this.#outbox.entries("mark").filter(([, mark]) => mark.id === id);
    for (const [, mark] of earlier) this.#merge(mark, { winsTies: false });
    const old = this.#stateOf(id);
    const mark = { ...old, ...fields };
    for (const [version, names] of Object.entries(PARTS))
      if (names.some((name) => name in fields))
        mark[version] = Math.max(Date.now() + clockOffset, old[version] + 1);
    this.#marks.set(id, mark);
    this.#outbox.put(mark, "mark", newId());
    this.#outbox.remove(earlier);
    this.onstatus?.();
    this.#inTurn(() => this.isSaved || this.#exchange()).catch(() => {});

    const changed = old.deleted
      ? ["deleted"]
      : Object.keys(fields).filter((name) => old[name] !== mark[name]);
    const expected = { ...fields, deleted: mark.deleted };
    return { id, expected, fields: Object.fromEntries(changed.map((name) => [name, old[name]])) };
  }

  #reverse(steps, opposites) {
    if (!steps.length) return undefined;
    const { id, expected, fields } = steps.pop();
    if (Object.entries(expected).some(([name, value]) => this.#stateOf(id)[name] !== value)) return false;
    opposites.push(this.#apply(id, fields));
    return id;
  }

  #inTurn(request) {
    const turn = this.#sending.then(request);
    this.#sending = turn.catch(() => {});
    return turn;
  }

  async #exchange({ finish = false } = {}) {
    const [unsent, query] = [this.#outbox.entries("mark"), { image: this.task.image }];
    const body = (finish || unsent.length > 0) && { marks: unsent.map(([, mark]) => mark), finish };
    clearTimeout(this.#retry);
    try {
      const work = await callAndSetClock(body ? "PUT" : "GET", "work", body ? { query, body } : { query });
      this.#outbox.remove(unsent);
      this.error = null;
      this.#receive(work);
    } catch (error) {
      this.error = error;
      if (error.mayPass) this.#retry = setTimeout(() => this.sync(), RETRY_MS);
      throw error;
    } finally {
      this.onstatus?.();
    }
  }

  #receive({ marks, finished }) {
    const before = JSON.stringify(this.marks);
    // A mark with no version came from another client, which may have taken it away again.
    const ids = new Set(marks.map((mark) => mark.id));
    const unsent = this.#outbox.entries("mark").map(([, mark]) => mark);
    for (const mark of marks) this.#merge(mark, { winsTies: true });
    for (const mark of unsent) this.#merge(mark, { winsTies: false });
    for (const [id, mark] of this.#marks) if (!mark.presence_version && !ids.has(id)) this.#marks.delete(id);
    this.isFinished = finished;
    if (JSON.stringify(this.marks) !== before) this.onmarks?.();
  }

  #merge(other, { winsTies }) {
    const mark = { ...(this.#marks.get(other.id) ?? other) };
    for (const [version, names] of Object.entries(PARTS))
      if (other[version] > mark[version] || (winsTies && other[version] === mark[version]))
        for (const name of [version, ...names]) mark[name] = other[name];
    this.#marks.set(mark.id, mark);
  }

  // Each name that differs from the server's becomes a draft, for the annotator to confirm or drop.
  #draftReleasedState() {
    for (const { object, x, y, text } of this.#outbox.takeReleasedState()) {
      const known = object ? this.mark(object) : this.marks.find((mark) => mark.x === x && mark.y === y);
      const fields = known ? { text } : { text, deleted: false, ...(!object && { x, y }) };
      if (text && text !== known?.text) this.keepDraft(object ?? known?.id ?? newId(), fields);
    }
  }
}
