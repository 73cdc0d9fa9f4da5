// An annotator's only page. It shows no suggestions, no file names and nobody else's marks.

import { call } from "../api.js";
import { clicking } from "../clicking.js";
import { button, card, counted, empty, h, kbd, notify, oneAtATime, redraw } from "../dom.js";
import { naming } from "../naming.js";
import { Viewer } from "../viewer.js";
import { unsentImage, Work } from "../work.js";

export function annotate({ root, me, signal }) {
  const inTurn = oneAtATime();
  const lastKey = JSON.stringify(["natvocab-last", me.dataset, me.name]);
  let onkey = null;
  addEventListener("keydown", (event) => (event.ctrlKey || event.metaKey) && onkey?.(event), { signal });

  function tell(title, advice, ...buttons) {
    redraw(root, h("div.narrow", {}, card(null, empty(title, advice), h("p.tools.centred", {}, buttons))));
  }

  function wayBack(image, leaving) {
    const last = sessionStorage.getItem(lastKey);
    return (
      last !== null &&
      last !== image &&
      button(
        "Previous image",
        inTurn(() => (leaving?.(), take(last))),
      )
    );
  }

  async function take(image = "") {
    const task = await call("POST", "task", { query: { image } });
    onkey = null;
    if (task.image === null) {
      const title = task.finished
        ? `Thank you. You finished ${counted(task.finished, "image")}.`
        : "There is nothing to annotate yet";
      const advice = "No image is waiting for you. Come back when more have been added.";
      return tell(
        title,
        advice,
        wayBack(null),
        button(
          "Look again",
          inTurn(() => take()),
        ),
      );
    }
    const viewer = new Viewer(
      task.image,
      "The image. Aim with the arrow keys, and press Enter to mark an object.",
    );
    open(task, viewer, await viewer.loaded());
  }

  function open(task, viewer, isShown) {
    const saved = h("span.state.good", { role: "status" }, "Saved");
    const work = new Work(
      task,
      me,
      (outcome) => {
        const trouble = outcome.mayPass
          ? "Offline. Kept in this browser, and sent when the server is back."
          : outcome.message;
        saved.className = `state ${trouble ? "bad" : outcome ? "good" : "busy"}`;
        saved.textContent = trouble ?? (outcome ? "Saved" : "Saving");
      },
      signal,
    );

    const finish = inTurn(async () => {
      mode.commit();
      if (isShown && mode.isUnfinished?.())
        return notify("This box still needs a name, or a reason why it has none.");
      await work.finish();
      sessionStorage.setItem(lastKey, task.image);
      await take();
    });
    const mode = (task.boxes.length ? naming : clicking)(viewer, work, finish);
    const undo = () => (mode.commit(), work.undo(), mode.draw());

    if (!isShown) {
      const advice =
        "Check your connection and try again. If its file is gone, skip it and tell whoever sent you the link.";
      const again = inTurn(() => take(task.image));
      return tell("The image cannot be shown", advice, button("Try again", again), button("Skip it", finish));
    }
    onkey = (event) => {
      if (event.key === "Enter" && !event.repeat) (event.preventDefault(), finish());
      else if (event.key.toLowerCase() === "z" && !event.target.value) (event.preventDefault(), undo());
    };
    const keys = [...mode.keys, [kbd("Ctrl Z"), "undo"], [kbd("Ctrl Enter"), "finish the image"]];
    redraw(
      root,
      h(
        "div.easel",
        {},
        h(
          "div.brief",
          {},
          h("div", {}, h("h1", {}, mode.title), h("p.note", {}, "Be as specific as you can.")),
          h("div.tools", {}, button("Undo", undo), viewer.buttons()),
        ),
        viewer.stage,
      ),
      h(
        "aside.card",
        {},
        h("h2", {}, task.boxes.length ? "Your answer" : "Your marks"),
        h("div.grows", {}, mode.panel),
        h(
          "dl.keys",
          {},
          keys.map(([key, does]) => [h("dt", {}, key), h("dd", {}, does)]),
        ),
        h("p", {}, saved, h("span.note", {}, ` · ${counted(task.finished, "image")} finished`)),
        h(
          "p.tools",
          {},
          button("Finish image", finish, { class: "primary" }),
          wayBack(task.image, mode.commit),
        ),
      ),
    );
    mode.draw();
    mode.start();
  }

  // An image that is open stays as it is. One with unsent changes may have gone to someone else since.
  let isOpen = false;
  return async () => {
    if (isOpen) return;
    await take(unsentImage(me)).catch((error) => (error.status === 404 ? take() : Promise.reject(error)));
    isOpen = true;
  };
}
