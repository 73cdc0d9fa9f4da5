// An annotator's only page. It shows no suggestions, no file names and nobody else's marks.

import { call } from "../api.js";
import { clicking } from "../clicking.js";
import { button, card, counted, empty, h, isTyping, kbd, notify, redraw } from "../dom.js";
import { naming } from "../naming.js";
import { oneAtATime } from "../reviewing.js";
import { Viewer } from "../viewer.js";
import { Work } from "../work.js";

export function annotate({ root, me, signal }) {
  const inTurn = oneAtATime();
  const lastKey = JSON.stringify(["natvocab-last", me.dataset, me.name]);
  let onkey = null;
  addEventListener("keydown", (event) => (event.ctrlKey || event.metaKey) && onkey?.(event), { signal });

  function wayBack(image, leaving) {
    const last = sessionStorage.getItem(lastKey);
    return last !== null && last !== image && button("Previous image", inTurn(() => (leaving?.(), take(last))));
  }

  async function take(image = "") {
    const task = await call("POST", "task", { query: { image } });
    onkey = null;
    if (task.image === null) {
      return redraw(root, h("div.narrow", {}, card(null,
        empty(task.finished ? `Thank you. You finished ${counted(task.finished, "image")}.` : "There is nothing to annotate yet",
          "No image is waiting for you. Come back when more have been added."),
        h("p.tools.centred", {}, wayBack(null), button("Look again", inTurn(() => take()))))));
    }
    const viewer = new Viewer(task.image, "The image. Aim with the arrow keys, and press Enter to mark an object.");
    const isShown = await viewer.loaded();
    open(task, viewer, isShown);
  }

  function open(task, viewer, isShown) {
    const saved = h("span.state.good", { role: "status" }, "Saved");
    const work = new Work(task, me, (outcome) => {
      const trouble = outcome.mayPass ? "Offline. Kept in this browser, and sent when the server is back." : outcome.message;
      saved.className = `state ${trouble ? "bad" : outcome ? "good" : "busy"}`;
      saved.textContent = trouble ?? (outcome ? "Saved" : "Saving");
    }, signal);

    const finish = inTurn(async () => {
      mode.commit();
      if (isShown && mode.isUnfinished?.()) return notify("This box still needs a name, or a reason why it has none.");
      await work.finish();
      sessionStorage.setItem(lastKey, task.image);
      await take();
    });
    const mode = (task.boxes.length ? naming : clicking)(viewer, work, finish);
    const undo = () => (mode.commit(), work.undo(), mode.draw());

    if (!isShown) {
      return redraw(root, h("div.narrow", {}, card(null,
        empty("The image cannot be shown", "Check your connection and try again. If its file is gone or damaged, skip it and tell whoever sent you the link."),
        h("p.tools.centred", {}, button("Try again", inTurn(() => take(task.image))), button("Skip it", finish)))));
    }
    onkey = (event) => {
      if (event.key === "Enter") (event.preventDefault(), finish());
      else if (event.key.toLowerCase() === "z" && !isTyping(event)) (event.preventDefault(), undo());
    };
    const keys = [...mode.keys, [kbd("Ctrl Z"), "undo"], [kbd("Ctrl Enter"), "finish the image"]];
    redraw(root,
      h("div.easel", {},
        h("div.brief", {},
          h("div", {}, h("h1", {}, mode.title), h("p.note", {}, "Be as specific as you can.")),
          h("div.tools", {}, button("Undo", undo), viewer.buttons())),
        viewer.stage),
      h("aside.card", {},
        h("h2", {}, task.boxes.length ? "Your answer" : "Your marks"),
        h("div.grows", {}, mode.panel),
        h("dl.keys", {}, keys.map(([key, does]) => [h("dt", {}, key), h("dd", {}, does)])),
        h("p", {}, saved, h("span.note", {}, ` ${counted(task.finished, "image")} finished`)),
        h("p.tools", {}, button("Finish image", finish, { class: "primary" }), wayBack(task.image, mode.commit))));
    mode.draw();
    mode.start();
  }

  return () => take();
}
