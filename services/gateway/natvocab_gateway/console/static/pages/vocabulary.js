// The live hierarchy.

import { get } from "../api.js";
import {
  bar,
  button,
  card,
  code,
  counted,
  empty,
  entityLink,
  field,
  h,
  heading,
  number,
  redraw,
  typed,
} from "../dom.js";

const AT_ONCE = 60;
const OPEN_UP_TO = 80; // a vocabulary of no more classes starts unfolded
const toggled = new Map(); // outlasts the page, so that going back finds the tree as it was

export const noAnnotations = () =>
  empty(
    "No annotations yet",
    "Add images with ",
    code("natvocab images add FOLDER"),
    " and hand out links with ",
    code("natvocab links add NAME"),
    ", or stream a file in with ",
    code("natvocab send FILE"),
    ". This page fills by itself.",
  );

export function vocabulary({ root }) {
  let terms = [];
  let kinds = new Map();
  let largest = 1;
  const listed = new Map();
  const search = h("input", { type: "search", dir: "auto", oninput: draw });
  const [top, tree] = [h("div"), h("div.tree")];
  const finder = field("Search the classes", search);
  root.append(top, card(null, finder, tree));

  function row(term, { fold, note = term.gloss }) {
    return h(
      "div.node",
      { "data-entity": term.entity },
      fold ?? h("span.fold"),
      entityLink(term.entity, term.name),
      h("span.gloss", { title: note }, typed(note)),
      h("span.own.count", {}, number(term.points)),
      h("span.total.count", {}, number(term.total_points)),
      bar(term.total_points / largest),
    );
  }

  function list(key, members, item) {
    const limit = listed.get(key) ?? AT_ONCE;
    const more = () => (listed.set(key, limit + 4 * AT_ONCE), draw());
    return h(
      "ul",
      {},
      members.slice(0, limit).map((term) => h("li", {}, item(term))),
      members.length > limit &&
        h(
          "li.more",
          {},
          button(`Show more of ${number(members.length - limit)}`, more, { "data-key": `more ${key}` }),
        ),
    );
  }

  function branch(term) {
    const below = kinds.get(term.entity);
    const isOpen = toggled.get(term.entity) ?? terms.length <= OPEN_UP_TO;
    const fold =
      below &&
      button("", () => (toggled.set(term.entity, !isOpen), draw()), {
        class: "fold",
        "aria-expanded": String(isOpen),
        "aria-label": `Kinds of ${term.name}`,
        "data-key": `fold ${term.entity}`,
      });
    return [row(term, { fold }), below && isOpen && list(term.entity, below, branch)];
  }

  function matches(wanted) {
    const names = new Map(terms.map((term) => [term.entity, term.name]));
    const found = terms.filter((term) => term.name.toLowerCase().includes(wanted) || term.entity === wanted);
    if (!found.length) return empty("No class has that name", "Try a shorter or more general word.");
    const note = (term) =>
      [term.parent && `under ${names.get(term.parent)}`, term.gloss].filter(Boolean).join(" · ");
    return list("found", found, (term) => row(term, { note: note(term) }));
  }

  function draw() {
    const wanted = search.value.trim().toLowerCase();
    finder.hidden = !terms.length;
    const titles = h(
      "div.node.titles",
      {},
      h("span.fold"),
      "Class",
      h("span.gloss"),
      h("span.count", {}, "Own"),
      h("span.count", {}, "Total"),
      h("span.track"),
    );
    redraw(
      tree,
      terms.length ? [titles, wanted ? matches(wanted) : list("", kinds.get(""), branch)] : noAnnotations(),
    );
  }

  return async () => {
    terms = (await get("vocabulary")).terms.sort((one, other) => other.total_points - one.total_points);
    kinds = Map.groupBy(terms, (term) => term.parent);
    largest = terms[0]?.total_points;
    const points = terms.reduce((sum, term) => sum + term.points, 0);
    redraw(
      top,
      heading(
        "Vocabulary",
        `${counted(terms.length, "class", "classes")} from ${counted(points, "point")}, kept current as annotations arrive.`,
      ),
    );
    draw();
  };
}
