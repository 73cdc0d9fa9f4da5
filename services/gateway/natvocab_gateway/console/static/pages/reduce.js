// The best vocabulary of a wanted size, and where it lies on the frontier.

import { get, latest } from "../api.js";
import { card, download, entityLink, field, h, heading, link, number, percent, redraw, svg } from "../dom.js";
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

export function reduce({ root, me }) {
  let [frontier, best] = [[], null];
  const size = h("input", {
    type: "number",
    min: 1,
    step: 1,
    required: true,
    onchange: () => size.reportValidity() && Promise.all([outline(), choose()]),
  });
  const shown = h("b");
  const alpha = h("input", {
    type: "range",
    min: 0,
    max: 1,
    step: 0.05,
    value: 0.5,
    oninput: () => (shown.textContent = alpha.value),
    onchange: () => size.reportValidity() && choose(),
  });
  const [scores, chart, classes, body] = [h("dl.scores"), h("div"), h("div"), h("div")];
  const panels = h(
    "div.split",
    {},
    card(
      null,
      h("div.dial", {}, field("Classes", size), field(["α, from specific to wide: ", shown], alpha)),
      scores,
      chart,
    ),
    classes,
  );
  root.append(
    heading(
      "Reduce",
      "The best vocabulary of a size that you choose. α weighs covering many points against naming them exactly.",
    ),
    body,
  );

  const drawChart = () => redraw(chart, best && plot(frontier, best));
  const outline = latest(
    () => get("frontier", { size: size.value }),
    ({ corners }) => ((frontier = corners), drawChart()),
  );
  const choose = latest(
    async (wanted = { size: size.value, alpha: alpha.value }) => ({
      wanted,
      ...(await get("reduced", wanted)),
    }),
    (answer) => {
      best = answer;
      shown.textContent = answer.wanted.alpha;
      const score = (name, share) => h("div", {}, h("dt", {}, name), h("dd", {}, percent(share, 1)));
      const releasing = link("releases", answer.wanted, "Release…");
      releasing.className = "button";
      redraw(scores, score("Coverage", best.coverage), score("Specificity", best.specificity));
      redraw(
        classes,
        card(
          "Classes, with the points cast to each",
          h(
            "ul.chips",
            {},
            best.terms
              .toSorted((one, other) => other.cast_points - one.cast_points)
              .map((term) =>
                h(
                  "li",
                  {},
                  entityLink(term.entity, term.name),
                  h("span.count", {}, number(term.cast_points)),
                ),
              ),
          ),
          h(
            "p.tools",
            {},
            download("Download CSV", "reduced.csv", answer.wanted),
            me.role === "reviewer" && releasing,
          ),
        ),
      );
      drawChart();
    },
  );

  return async () => {
    const most = await get("class-count");
    if (!most) return redraw(body, card(null, noAnnotations()));
    if (!panels.isConnected) redraw(body, panels);
    size.max = most;
    if (document.activeElement !== size)
      size.value = Math.min(size.value || Math.min(USUAL_SIZE, Math.ceil(most / 2)), most);
    if (!size.checkValidity()) return;
    await Promise.all([choose(), outline()]);
  };
}
