// An annotator's only page. It shows no suggestions, no file names and nobody else's marks.

import { call } from "../api.js";
import { clicking } from "../clicking.js";
import { button, card, counted, empty, h, kbd, notify, oneAtATime, redraw } from "../dom.js";
import { naming } from "../naming.js";
import { Outbox, unsentImages } from "../outbox.js";
import { isComposing } from "../typing.js";
import { Viewer } from "../viewer.js";
import { takeTask, Work } from "../work.js";

const DOUBLE_PRESS_MS = 400;

export function annotate({ root, me, signal }) {
  const inTurn = oneAtATime();
  const lastKey = JSON.stringify(["natvocab-last", me.dataset, me.name]);
  let showing = null; // aborts when something else is shown
  let refresh = inTurn(() => takeNext({ isReturning: true }));
  let finishTime = -Infinity;

  function show(onchange, ...content) {
    showing?.abort();
    showing = new AbortController();
    refresh = onchange;
    redraw(root, content);
  }
  signal.addEventListener("abort", () => showing?.abort());

  function tell(onchange, title, advice, ...buttons) {
    const told = h("div.narrow", {}, card(null, empty(title, advice), h("p.tools.centred", {}, buttons)));
    if (!told.isEqualNode(root.firstChild)) show(onchange, told);
  }

  function wayBack(image, leave) {
    const last = sessionStorage.getItem(lastKey);
    const goBack = inTurn(async () => (await leave?.(), open(await takeTask(last))));
    return last !== null && last !== image && button("Previous image", goBack);
  }

  // Unsent work comes first, unless its image has gone to someone else. A page that loads returns to it.
  async function takeNext({ isReturning = false } = {}) {
    const lost = [];
    for (const image of unsentImages(me, { withDrafts: isReturning })) {
      const task = await takeTask(image).catch((error) =>
        error.status === 404 ? null : Promise.reject(error),
      );
      const work = task && new Work(task, me);
      if (!work) lost.push(image);
      else if (isReturning ? work.drafts.length || !work.isSaved : !(await work.flush())) return open(task);
    }
    const task = await takeTask();
    for (const image of lost.filter((one) => one !== task.image))
      if (new Outbox(me, image).discard())
        notify("An image has gone to someone else, so your last changes to it were not saved.");
    return open(task);
  }

  async function open(task) {
    if (task.image === null) {
      const title = task.finished
        ? `Thank you. You finished ${counted(task.finished, "image")}.`
        : "There is nothing to annotate yet";
      const advice = "No image is waiting for you. If one comes, it shows here.";
      return tell(inTurn(takeNext), title, advice, wayBack(null));
    }
    const viewer = new Viewer(
      task.image,
      "The image. Aim with the arrow keys, and press Enter to mark an object.",
    );
    const [work, isShown] = [new Work(task, me), await viewer.loaded()];
    if (signal.aborted) return;
    if (isShown) return edit(work, viewer);

    const skip = async () => {
      await work.leave({ finish: false });
      await call("DELETE", "task", { query: { image: task.image } });
      await takeNext();
    };
    redraw(root);
    tell(
      null,
      "The image cannot be shown",
      "Check your connection and try again. If you skip it, it goes to someone else, and your lead sees that.",
      button(
        "Try again",
        inTurn(async () => open(await takeTask(task.image))),
      ),
      button("Skip it", inTurn(skip)),
    );
  }

  function edit(work, viewer) {
    const { task } = work;
    show(() => work.sync());
    const { signal } = showing;
    signal.addEventListener("abort", () => work.close());

    const finish = inTurn(async () => {
      mode.commit();
      if (!work.marks.length && performance.now() - finishTime < DOUBLE_PRESS_MS) return;
      const pressed = performance.now();
      if (!mode.isUnfinished?.()) await work.leave({ finish: true });
      if (mode.isUnfinished?.()) return notify("This box still needs a name, or a reason why it has none.");
      finishTime = pressed;
      sessionStorage.setItem(lastKey, task.image);
      await takeNext();
    });
    const mode = task.boxes.length ? naming(viewer, work, finish) : clicking(viewer, work, signal);
    const leave = () => (mode.commit(), work.leave({ finish: false }));

    function step(direction) {
      mode.commit();
      const id = work[direction]();
      if (id === false) notify("That mark was changed in another tab since, so it stays as it is.");
      mode.resume(id);
    }

    function onkeydown(event) {
      if (!(event.ctrlKey || event.metaKey) || event.altKey || isComposing(event)) return;
      if (event.key === "Enter") return (event.preventDefault(), finish());
      // On a keyboard with another script, a shortcut goes by the place of its key.
      const letter = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
      const direction = { Z: event.shiftKey ? "redo" : "undo", Y: "redo" }[letter];
      // While a name is being typed, these keys are the field's own.
      if (direction && !mode.name.isEdited) (event.preventDefault(), step(direction));
    }
    addEventListener("keydown", onkeydown, { signal });

    const status = h("span", { role: "status" });
    function drawStatus() {
      if (work.error?.status === 404) setTimeout((refresh = inTurn(takeNext)));
      const [kind, text] = statusOf(work, mode.name);
      status.className = `state ${kind}`;
      if (status.textContent !== text) status.textContent = text;
    }

    const keys = [
      ...mode.keys,
      [kbd("Ctrl Z"), "undo; with Shift, redo"],
      [kbd("Ctrl Enter"), "finish the image"],
    ];
    const stepping = (label, direction) => button(label, () => step(direction), { "data-repeats": true });
    const note = task.work.finished ? "You have finished this image before." : "Be as specific as you can.";
    redraw(
      root,
      h(
        "div.easel",
        {},
        h(
          "div.brief",
          {},
          h("div", {}, h("h1", {}, mode.title), h("p.note", {}, note)),
          h("div.tools", {}, stepping("Undo", "undo"), stepping("Redo", "redo"), viewer.buttons()),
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
        h("p", {}, status, h("span.note", {}, ` · ${counted(task.finished, "image")} finished`)),
        h(
          "p.tools.leaving",
          {},
          button("Finish image", finish, { class: "primary" }),
          wayBack(task.image, leave),
        ),
      ),
    );
    root.hidden = false; // after a failure, and a hidden field cannot take the focus
    Object.assign(work, { onstatus: drawStatus, onmarks: mode.draw });
    mode.start();
    drawStatus();
    if (!work.isSaved) work.sync();
  }

  return () => refresh?.();
}

function statusOf(work, name) {
  if (work.error?.mayPass && !work.isSaved)
    return ["bad", "Offline. Kept in this browser, and sent when the server is back."];
  if (work.error && !work.error.mayPass) return ["bad", work.error.message];
  if (name.isEdited) return ["busy", "Enter saves it"];
  return work.isSaved ? ["good", "Saved"] : ["busy", "Saving"];
}
