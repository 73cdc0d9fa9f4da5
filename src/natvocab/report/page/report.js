"use strict";
// Typed text reaches the page only as text nodes, never as markup.

const report = JSON.parse(document.getElementById("data").textContent);
const CLASSES_AT_ONCE = 40;
const LONG_CELL = 32;

const count = (value) => value.toLocaleString("en");
const percent = (share) => `${(100 * share).toFixed(1)}%`;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const span = (className, ...children) => element("span", { className }, ...children);

function drawTable({ headers, numeric, rows, notes }) {
  const cell = (tag) => (text, column) => {
    const long = { className: "long", title: text };
    return element(tag, numeric[column] ? { className: "number" } : text.length > LONG_CELL ? long : {}, text);
  };
  const head = element("thead", {}, element("tr", {}, ...headers.map(cell("th"))));
  const body = element("tbody", {}, ...rows.map((row) => element("tr", {}, ...row.map(cell("td")))));
  const table = element("div", { className: "rows", tabIndex: 0 }, element("table", {}, head, body));
  return [table, ...notes.map((note) => element("p", { className: "note" }, note))];
}

// The chart takes its width from `holder`, which must be on the page already.
function drawChart(holder, spec, name) {
  const compiled = vegaLite.compile({ ...spec, width: "container" }).spec;
  const view = new vega.View(vega.parse(compiled), { renderer: "svg", container: holder, hover: true });
  view.runAsync();
  const save = async (kind) => {
    const href = await view.toImageURL(kind, kind === "png" ? 2 : 1);
    element("a", { href, download: `${name}.${kind}` }).click();
  };
  return ["svg", "png"].map((kind) => element("button", { onclick: () => save(kind) }, kind.toUpperCase()));
}

function drawSlider({ stops, start }, command) {
  const slider = element("input", { type: "range", min: 0, max: stops.length - 1, value: start });
  const size = element("output");
  const meter = (title, field) => {
    const [value, bar] = [element("output"), element("progress", { max: 1 })];
    return { field, value, bar, label: element("label", {}, title, value, bar) };
  };
  const meters = [meter("Coverage", "coverage"), meter("Specificity", "specificity")];
  const classes = element("ul", { className: "classes", tabIndex: 0 });
  const note = element("p", { className: "note" });
  const invocation = command.textContent;

  slider.ariaLabel = "Size of the vocabulary";
  slider.oninput = () => {
    const stop = stops[slider.value];
    size.value = slider.ariaValueText = `${count(stop.size)} ${stop.size === 1 ? "class" : "classes"}`;
    for (const { field, value, bar } of meters) {
      [value.value, bar.value] = [percent(stop[field]), stop[field]];
    }
    const chip = (name, row) =>
      element("li", { title: `${count(stop.points[row])} of its own` }, name, span("count", count(stop.cast_points[row])));
    classes.replaceChildren(...stop.name.map(chip));
    note.textContent =
      `${percent(stop.coverage)} of the points that have a meaning fall at or below one of these classes, and ` +
      `${percent(stop.specificity)} of those keep their exact class. Alpha, the weight of coverage, is ${stop.alpha}.`;
    command.textContent = `${invocation} --size ${stop.size}`;
  };
  slider.oninput();
  const dial = [element("label", {}, "Size", size, slider), ...meters.map(({ label }) => label)];
  return [element("div", { className: "dial" }, ...dial), classes, note];
}

function drawTree(tree) {
  const bySize = tree.name.map((_, row) => row).sort((a, b) => tree.total_points[b] - tree.total_points[a]);
  const kinds = new Map();
  for (const row of bySize) {
    if (!kinds.has(tree.parent[row])) kinds.set(tree.parent[row], []);
    kinds.get(tree.parent[row]).push(row);
  }
  const holder = element("div", { className: "tree", tabIndex: 0 });
  const search = element("input", { type: "search", className: "search", placeholder: "Find a class by name or id" });
  const note = element("p", { className: "note", role: "status" });
  let [found, onPath] = [new Set(), new Set()];

  function line(tag, row) {
    const bar = span("bar");
    bar.style.width = percent(tree.total_points[row] / tree.total_points[bySize[0]]);
    return element(
      tag,
      { className: "node", title: `${tree.entity[row]}: ${count(tree.points[row])} points of its own` },
      span(found.has(row) ? "name found" : "name", tree.name[row]),
      span("gloss", tree.gloss[row] ?? ""),
      span("count", count(tree.total_points[row])),
      span("track", bar),
    );
  }

  // A branch is filled when it opens, so that thousands of classes cost nothing until then.
  function branch(row) {
    if (!kinds.has(row)) return line("div", row);
    const wanted = kinds.get(row).filter((kind) => onPath.has(kind));
    const inside = element("div", { className: "kinds" });
    const details = element("details", { open: wanted.length > 0 }, line("summary", row), inside);
    if (details.open) fill(inside, wanted);
    details.ontoggle = () => inside.hasChildNodes() || fill(inside, kinds.get(row));
    return details;
  }

  function fill(parent, rows) {
    parent.append(...rows.slice(0, CLASSES_AT_ONCE).map(branch));
    const rest = rows.slice(CLASSES_AT_ONCE);
    if (!rest.length) return;
    const more = element("button", {}, `${count(rest.length)} more`);
    more.onclick = () => {
      more.remove();
      fill(parent, rest);
    };
    parent.append(more);
  }

  search.ariaLabel = search.placeholder;
  search.oninput = () => {
    const query = search.value.trim().toLowerCase();
    const matches = (row) => tree.name[row].toLowerCase().includes(query) || tree.entity[row] === query;
    [found, onPath] = [new Set(query ? bySize.filter(matches) : []), new Set()];
    for (let row of found) {
      for (; row >= 0 && !onPath.has(row); row = tree.parent[row]) onPath.add(row);
    }
    holder.replaceChildren();
    fill(holder, kinds.get(-1).filter((row) => !query || onPath.has(row)));
    note.textContent = query
      ? `${count(found.size)} of ${count(bySize.length)} classes match.`
      : "Counts are the points at or below each class.";
  };
  search.oninput();
  return [search, holder, note];
}

function addSection(main, { name, title, paper, summary, command, chart, table, slider, tree }) {
  const heading = element("h3", {}, title, span("paper", paper));
  const section = element("section", { id: name }, heading, element("p", { className: "summary" }, summary));
  const code = element("code", {}, command);
  const tools = element("div", { className: "tools" }, code);
  main.append(section);
  if (chart) tools.append(...drawChart(section.appendChild(element("div", { className: "chart" })), chart, name));
  if (slider) section.append(...drawSlider(slider, code));
  if (tree) section.append(...drawTree(tree));
  if (table) section.append(...drawTable(table));
  section.append(tools);
}

const [main, contents] = ["chapters", "contents"].map((id) => document.getElementById(id));
for (const [name, value] of Object.entries(report.counts)) {
  document.getElementById("counts").append(element("div", {}, element("dt", {}, name), element("dd", {}, count(value))));
}
report.chapters.forEach(({ title, sections }, number) => {
  main.append(element("h2", { id: `chapter-${number}` }, title));
  contents.append(element("a", { href: `#chapter-${number}`, className: "chapter" }, title));
  for (const section of sections) {
    contents.append(element("a", { href: `#${section.name}` }, section.title));
    addSection(main, section);
  }
});
if (!report.chapters.length) main.append(element("p", {}, "There are no annotations yet."));
document.getElementById("provenance").append(`Made by natvocab ${report.version} with the ${report.method} method.`);
