// What the pages of the class list share: their tabs, the coverage with the tools for the whole list, and
// a list beside the details of its current item.

import { get, inOrder } from "../api.js";
import {
  bar,
  button,
  card,
  counted,
  empty,
  h,
  heading,
  link,
  notify,
  number,
  patches,
  percent,
  redraw,
  tabLinks,
} from "../dom.js";
import { noAnnotations } from "../pages/vocabulary.js";
import { keyed, listenForKeys } from "../reviewing.js";
import { askDownload, askDraft, askUpload } from "./dialogs.js";
import { Editor } from "./editor.js";
import { Picker } from "./picker.js";

const EXAMPLES = 10;

export function classesHeading(current, summary, described) {
  const count = (value) => (described?.classes.length ? ` (${number(value)})` : "");
  const tabs = {
    classes: `List${count(described?.classes.length)}`,
    outside: `Outside${count(described?.outside)}`,
    casts: `Doubtful casts${count(described?.doubtful)}`,
    history: "History",
    reduce: "Reduce",
  };
  return [
    heading("Classes", summary),
    h("nav.tabs", { "aria-label": "The class list" }, tabLinks(tabs, current)),
  ];
}

function tell(error) {
  if (error.status === undefined) throw error;
  notify(error.message);
}

// Redraws only what differs, so that pictures do not flicker and a press on a button is not lost.
function drawing(parent) {
  let drawn;
  return (state, draw) => {
    if (drawn !== (drawn = JSON.stringify(state))) redraw(parent, draw());
  };
}

export class Bench {
  described = null;
  body = h("div");
  #page;

  // `load` is given the list's description, and gives a function that draws the page's own part.
  // `undo` replaces the undoing of the list's changes, and a page that `isAlwaysShown` needs no list.
  constructor({ root, me, signal, kept }, page) {
    Object.assign(this, { root, signal, kept, mayEdit: me.role === "reviewer", editor: new Editor(me) });
    this.#page = page;
    const top = h("div");
    const draw = drawing(top);
    root.append(top, this.body);
    listenForKeys(root, signal);
    this.refresh = inOrder(async () => {
      const described = await this.editor.describe();
      const isShown = described.classes.length > 0 || page.isAlwaysShown;
      const drawOwn = isShown && (await page.load(described));
      this.described = described;
      this.editor.shown(described);
      this.body.hidden = !isShown;
      const { classes, changes, ...figures } = described;
      const covered = classes.reduce((sum, one) => sum + one.points, 0);
      draw([figures, classes.length, covered, this.editor.undoable.length], () => [
        classesHeading(page.tab, page.summary, described),
        classes.length ? this.#overview(covered) : this.#start(),
      ]);
      await drawOwn?.();
    });
  }

  // Whether it is refused or not, the page then shows the list as it is.
  #refreshed = (change) => change.finally(this.refresh);

  // `done` is called before that, unless it was refused.
  edit = (edit, { version, done } = {}) => this.#refreshed(this.editor.edit(edit, version).then(done));

  // A key for what only a reviewer may do. It does not wait for its action, so that the next can follow.
  tool(key, label, action, attributes = {}) {
    return this.mayEdit && keyed(key, label, () => void Promise.resolve(action()).catch(tell), attributes);
  }

  // Each replaces the list as it was when its dialog opened, or as it was shown when that was refused.
  #replacing(ask) {
    return () => {
      let { version } = this.editor;
      ask(async (path, body) => {
        try {
          await this.editor.replace(path, { version }, body);
        } catch (error) {
          await this.refresh();
          if (error.status === 409) version = this.editor.version;
          throw error;
        }
        await this.refresh();
        this.picker?.restart();
      });
    };
  }

  #makers() {
    const ticked = () => [...(this.picker?.ticked ?? [])];
    const draft = this.#replacing((replace) => askDraft(this.root, this.described, ticked(), replace));
    const upload = this.#replacing((replace) => askUpload(this.root, this.described, replace));
    return (
      this.mayEdit && [
        button("Draft…", draft, { "data-key": "draft" }),
        button("Upload…", upload, { "data-key": "upload" }),
      ]
    );
  }

  #undoing() {
    const last = this.editor.undoable.at(-1);
    if (this.#page.undo) return this.tool("U", "Undo", this.#page.undo);
    return this.tool("U", "Undo", () => this.#refreshed(this.editor.undo()), { title: last?.summary });
  }

  #start() {
    const advice = this.mayEdit
      ? "Draft one from what was annotated, or upload your own. Then edit it here."
      : "A reviewer drafts or uploads one here.";
    return card(
      null,
      this.described.points_without_class ? empty("No class list yet", advice) : noAnnotations(),
      h("p.tools.centred", {}, this.#makers()),
    );
  }

  #overview(covered) {
    const { classes, points_without_class } = this.described;
    const total = covered + points_without_class;
    const share = total && covered / total;
    const releasing = link("releases", {}, "Release…");
    releasing.className = "button";
    return h(
      "section.card.overview",
      {},
      h("strong.coverage", {}, percent(share, 1)),
      h(
        "div",
        {},
        h(
          "span.note",
          {},
          `${number(covered)} of ${counted(total, "point")} are in ${counted(classes.length, "class", "classes")}`,
        ),
        bar(share),
      ),
      h(
        "p.tools",
        {},
        this.#undoing(),
        this.#makers(),
        button("Download…", () => askDownload(this.root), { "data-key": "download" }),
        this.mayEdit && releasing,
      ),
    );
  }

  // A picker beside its current item. `head` gives what is known of that at once, and `casts` the query
  // for its examples, whose answer `foot` may show more of. Gives the function that draws the details.
  browse({ tools, head, casts, foot, nothing, onwant, ...options }) {
    const [top, below] = [h("div"), h("div")];
    const [drawTop, drawBelow] = [drawing(top), drawing(below)];
    let shownKey;
    const fill = inOrder(async () => {
      const item = picker.current;
      const found =
        item &&
        (await get("casts", { ...casts(item), with_examples: true }).catch((error) => {
          if (error.status !== 404) throw error; // the list has just been removed
        }));
      if (item?.key !== picker.current?.key) return;
      drawBelow(
        [item?.key, found],
        () => found && [patches(found.examples.slice(0, EXAMPLES)), foot?.(item, found)],
      );
      shownKey = item?.key;
      below.inert = false;
    });
    const detail = () => {
      const item = picker.current;
      below.inert = item?.key !== shownKey;
      const none = picker.items.length
        ? empty("Nothing is chosen", "Click on a row, or use the arrows.")
        : nothing();
      drawTop([item, [...picker.ticked], none.textContent], () =>
        item || picker.ticked.size ? head(item) : none,
      );
      return fill();
    };
    const picker = new Picker({
      ...options,
      signal: this.signal,
      kept: this.kept,
      onmove: detail,
      onwant: onwant ?? this.refresh,
    });
    this.picker = picker;
    this.body.append(
      h(
        "div.bench",
        {},
        card(null, h("div.tools.searching", {}, picker.search, tools), picker.list, picker.footer),
        h("section.card.detail", {}, top, below),
      ),
    );
    return detail;
  }
}
