// The best vocabulary of a wanted size, and where it lies on the frontier.

import { address, get, inOrder } from "../api.js";
import { button, card, download, entityLink, field, h, number, percent, redraw, route, svg } from "../dom.js";
import { classesHeading } from "../lists/bench.js";
import { ask, replaced } from "../lists/dialogs.js";
import { Editor } from "../lists/editor.js";
import { noAnnotations } from "./vocabulary.js";

const USUAL_SIZE = 80;
const PLOT = { left: 52, right: 404, top: 14, bottom: 236 };

function axis(values, from, to) {
  const [least, most] = [Math.max(Math.min(...values) - 0.02, 0), Math.min(Math.max(...values) + 0.02, 1)];
  const at = (value) => from + ((to - from) * (value - least)) / (most - least);
  return { at, ticks: [least, (least + most) / 2, most] };
}

function plot(corners, chosen) {
  const points = [...corners, chosen].sort((one, other) => one.coverage - other.coverage);
  const x = axis(
    points.map((one) => one.coverage),
    PLOT.left,
    PLOT.right,
  );
  const y = axis(
    points.map((one) => one.specificity),
    PLOT.bottom,
    PLOT.top,
  );
  const dot = (one, kind, r) =>
    svg("circle", { class: kind, r, cx: x.at(one.coverage), cy: y.at(one.specificity) });
  return svg(
    "svg",
    {
      class: "plot",
      viewBox: "0 0 424 280",
      role: "img",
      "aria-label": "The frontier of coverage against specificity",
    },
    y.ticks.map((tick) => [
      svg("line", { x1: PLOT.left, x2: PLOT.right, y1: y.at(tick), y2: y.at(tick) }),
      svg("text", { x: PLOT.left - 20, y: y.at(tick) + 4 }, percent(tick)),
    ]),
    x.ticks.map((tick) => svg("text", { x: x.at(tick), y: PLOT.bottom + 18 }, percent(tick))),
    svg("text", { x: 228, y: 274 }, "Coverage"),
    svg("text", { transform: "translate(9 125) rotate(-90)" }, "Specificity"),
    svg("polyline", {
      points: points.map((one) => `${x.at(one.coverage)},${y.at(one.specificity)}`).join(" "),
    }),
    corners.map((one) => dot(one, "corner", 3)),
    dot(chosen, "chosen", 7),
  );
}

export function reduce({ root, me, kept }) {
  let [frontier, most] = [{}, 0];
  const size = h("input", { type: "number", min: 1, step: 1, required: true, oninput: changed });
  const shown = h("b");
  const alpha = h("input", { type: "range", min: 0, max: 1, step: 0.05, value: kept.alpha ?? 0.5, oninput: changed });
  const wanted = () => ({ size: size.valueAsNumber, alpha: alpha.value });

  // These follow the fields and not the last answer, which may be of another size.
  const saving = download("Download CSV", "reduced.csv");
  const releasing = h("a.button", {}, "Release…");
  const tools = h(
    "p.tools",
    {},
    saving,
    me.role === "reviewer" && [releasing, button("Edit as the class list…", adopt)],
  );
  tools.addEventListener(
    "click",
    (event) => size.reportValidity() || (event.preventDefault(), event.stopPropagation()),
    true,
  );

  const [scores, chart, chips, body] = [h("dl.scores"), h("div"), h("ul.chips"), h("div")];
  const panels = h(
    "div.split",
    {},
    card(
      null,
      h("div.dial", {}, field("Classes", size), field(["α, from specific to wide: ", shown], alpha)),
      tools,
      scores,
      chart,
    ),
    card("Classes, with the points cast to each", chips),
  );
  const summary = "The best vocabulary of a size. α weighs covering many points against naming them exactly.";
  root.append(...classesHeading("reduce", summary), body);

  async function adopt() {
    const [editor, chosen] = [new Editor(me), wanted()];
    const described = await editor.describe();
    editor.shown(described);
    const submit = async () => {
      await editor.replace("reduced", { version: described.version, ...chosen });
      location.hash = route("classes");
    };
    ask(
      root,
      { title: `Make these ${chosen.size} classes the list`, action: "Make the list", submit },
      replaced(described),
    );
  }

  function changed() {
    Object.assign(kept, wanted());
    shown.textContent = alpha.value;
    saving.href = address("reduced.csv", wanted());
    releasing.href = route("releases", wanted());
    chips.classList.add("dim");
    return choose();
  }

  const choose = inOrder(async () => {
    if (!size.checkValidity()) return;
    const asked = wanted();
    const [best, { corners }] = await Promise.all([
      get("reduced", asked),
      frontier.size === asked.size ? frontier : get("frontier", { size: asked.size }),
    ]);
    frontier = { size: asked.size, corners };
    const score = (name, share) => h("div", {}, h("dt", {}, name), h("dd", {}, percent(share, 1)));
    const chip = (term) =>
      h("li", {}, entityLink(term.entity, term.name), h("span.count", {}, number(term.cast_points)));
    redraw(scores, score("Coverage", best.coverage), score("Specificity", best.specificity));
    redraw(chips, best.terms.toSorted((one, other) => other.cast_points - one.cast_points).map(chip));
    chips.classList.toggle("dim", JSON.stringify(asked) !== JSON.stringify(wanted()));
    redraw(chart, plot(corners, best));
  });

  return async () => {
    const isFirst = most === 0;
    most = await get("class-count");
    if (!most) return redraw(body, card(null, noAnnotations()));
    if (!panels.isConnected) redraw(body, panels);
    size.max = most;
    frontier = {};
    if (!isFirst) return choose();
    size.value = kept.size || Math.min(USUAL_SIZE, Math.ceil(most / 2));
    await changed();
  };
}
