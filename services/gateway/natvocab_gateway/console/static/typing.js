// The field that a mark's name is typed in. What it holds is a draft until it is committed.

import { h, notify, typed, UNAIDED } from "./dom.js";

const INPUT_METHOD = 229; // the keyCode of a key that an input method has used

let composingKeyTime = null;

// Safari ends a composition before it sends the key that ended it, so `isComposing` is not enough. And a Korean
// input method may hand on the same press a second time.
export function isComposing(event) {
  if (event.isComposing || event.keyCode === INPUT_METHOD) composingKeyTime = event.timeStamp;
  return event.timeStamp === composingKeyTime;
}

export class NameField {
  #work;
  #openedWith = "";
  #isRestored = false; // from a draft, and not typed in since
  #isComposing = false;
  id = null; // of the mark that is being named
  fields = {}; // what the mark gets along with its name

  // `onkey` hears the keys that are not an input method's.
  constructor(work, attributes, onkey) {
    this.#work = work;
    this.input = h("input", {
      ...UNAIDED,
      ...attributes,
      oninput: () => {
        this.#isRestored = false;
        if (this.isEdited) work.keepDraft(this.id, { ...this.fields, text: this.input.value });
        else work.dropDraft(this.id);
      },
      oncompositionstart: () => (this.#isComposing = true),
      oncompositionend: () => (this.#isComposing = false),
      onkeydown: (event) => isComposing(event) || onkey(event),
    });
  }

  get isEdited() {
    return this.id !== null && this.input.value !== this.#openedWith;
  }

  get isRestored() {
    return this.#isRestored;
  }

  // With a draft's fields, it goes on where the typing stopped.
  open(id, { text, ...fields } = {}) {
    Object.assign(this, { id, fields });
    this.#openedWith = this.#work.mark(id)?.text ?? "";
    this.#isRestored = text !== undefined;
    this.input.value = text ?? this.#openedWith;
  }

  // A restored draft may be half a word, so only Enter `confirms` it. An emptied name takes its mark away.
  commit({ confirms = false } = {}) {
    if (this.#isComposing) this.input.blur(); // which has the input method settle its text
    if (!this.isEdited) return;
    const [work, text] = [this.#work, this.input.value];
    if (this.#isRestored && !confirms) {
      if (text) notify("“", typed(text), "” was never confirmed with Enter, so it is not saved.");
    } else {
      if (text.trim()) work.change(this.id, { ...this.fields, text, flag: "" });
      else if (work.mark(this.id)) work.change(this.id, { deleted: true });
      work.dropDraft(this.id);
    }
    this.open(this.id, this.fields);
  }

  cancel() {
    this.#work.dropDraft(this.id);
    this.open(this.id, this.fields);
  }
}
