// The live hierarchy.

import { get, latest } from "../api.js";
import {
  bar,
  button,
  card,
  code,
  counted,
  distinct,
  empty,
  entityLink,
  field,
  h,
  heading,
  link,
  number,
  redraw,
  typed,
} from "../dom.js";

const AT_ONCE = 60;
const OPEN_UP_TO = 80; // a vocabulary of no more classes starts unfolded
const toggled = new Map(); // outlasts the page, so that the tree stays as it was left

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

export function vocabulary({ root, kept }) {
  let terms = null;
  let kinds = new Map();
  let largest = 1;
  let found = null; // while there is a search
  const listed = (kept.listed ??= {});
  const search = h("input", {
    type: "search",
    dir: "auto",
    maxlength: 1000,
    value: kept.search,
    placeholder: "A class, or anything that people typed",
    oninput: () => ((kept.search = search.value), find()),
  });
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
      bar(Math.min(term.total_points / largest, 1)),
    );
  }

  function list(key, members, item) {
    const limit = listed[key] ?? AT_ONCE;
    const more = () => ((listed[key] = limit + 4 * AT_ONCE), draw());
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

  function matches({ hits, total, unknown }, titles) {
    if (!hits.length && !unknown.length)
      return empty("Nobody typed that, and no class means it", "Try a shorter or more general word.");
    const hit = ({ sense, strings }) => {
      const others = distinct(strings.map((one) => one.name), sense.name).map((text) => `“${text}”`);
      const note = [others.length && `typed as ${others.join(", ")}`, sense.gloss];
      return row(sense, { note: note.filter(Boolean).join(" · ") });
    };
    const unread = (one) =>
      h("li", {}, link("review", { text: one.name }, typed(one.name)), h("span.count", {}, number(one.points)));
    return [
      hits.length > 0 && [titles, list("found", hits, hit)],
      total > hits.length && h("p.note", {}, `The best ${hits.length} of ${number(total)}. Type more to narrow it.`),
      unknown.length > 0 && [h("p.note", {}, "Typed, but with no entity:"), h("ul.chips", {}, unknown.map(unread))],
    ];
  }

  function draw() {
    if (!terms) return;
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
    if (!terms.length) redraw(tree, noAnnotations());
    else redraw(tree, found ? matches(found, titles) : [titles, list("", kinds.get(""), branch)]);
  }

  const searching = () => (search.value.trim() ? get("search", { text: search.value }) : null);
  const find = latest(searching, (answer) => ((found = answer), draw()));

  return async () => {
    const [vocabulary] = await Promise.all([get("vocabulary"), search.value && find()]);
    terms = vocabulary.terms.sort((one, other) => other.total_points - one.total_points);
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
