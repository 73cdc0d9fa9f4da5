// The class list: its classes, what falls outside it, its doubtful casts, and its history.

import { get } from "../api.js";
import {
  button,
  card,
  counted,
  distinct,
  empty,
  entityLink,
  h,
  link,
  number,
  redraw,
  table,
  typed,
  when,
} from "../dom.js";
import { Bench } from "../lists/bench.js";
import { ask, askClass, askName, askSense } from "../lists/dialogs.js";
import { decide, undoMyLast } from "../reviewing.js";

const NO_CLASS = "no class";
const ORDERS = {
  "Most points": (one, other) => other.points - one.points,
  "Fewest points": (one, other) => one.points - other.points,
  Name: (one, other) => one.name.localeCompare(other.name),
  Number: (one, other) => one.number - other.number,
};

const keyOf = (group) => group.entity || group.name;
const listed = (texts) => texts.map((text, place) => [place > 0 && ", ", typed(text)]);
const otherStrings = ({ name, strings }) => listed(distinct(strings, name));
const subject = (name, ...note) => h("h2.subject", {}, typed(name), h("span.note", {}, note));
const meaning = ({ entity, gloss }) =>
  h(
    "p.about",
    {},
    entity ? [typed(gloss), " ", entityLink(entity, entity)] : "The ontology has no such word.",
  );

// `done` is called with the class's name, before the page is drawn anew.
function askToAdd(bench, group, done) {
  askName(bench.root, {
    title: "Add a class",
    action: "Add",
    name: group?.name,
    note: group?.entity
      ? ["It takes ", typed(group.name), " and its kinds."]
      : "Its name tells what it takes.",
    submit: (name) =>
      bench.edit({ add: { class_name: name, entity: group?.entity ?? "" } }, { done: () => done?.(name) }),
  });
}

function askToFile(bench, group, done) {
  askClass(bench.root, {
    title: ["File ", typed(group.name), " under"],
    action: "File",
    classes: bench.described.classes.filter((one) => one.name !== group.class_name),
    submit: (name) =>
      bench.edit({ file: { class_name: name, word: group.name, entity: group.entity } }, { done }),
  });
}

export function classes(page) {
  const { root, query } = page;
  const bench = new Bench(page, {
    tab: "classes",
    summary: "The classes that you train on. Every change is saved at once, and can be undone.",
    load: () => drawList,
  });
  const order = h(
    "select",
    { "aria-label": "Order", onchange: () => bench.picker.restart() },
    Object.keys(ORDERS).map((name) => h("option", {}, name)),
  );
  const others = (name) => bench.described.classes.filter((one) => one.name !== name);

  // The search is cleared where it would hide the class.
  function aim(name) {
    if (!name.toLowerCase().includes(picker.sought.toLowerCase())) picker.search.value = "";
    picker.aim(name.trim().replace(/\s+/g, " ").toLowerCase());
  }
  const merge = (names, name) => bench.edit({ merge: { names, name } }, { done: () => aim(name) });

  function drop(chosen) {
    picker.leave(chosen.map((one) => one.name.toLowerCase()));
    return bench.edit({ drop: { names: chosen.map((one) => one.name) } });
  }

  function ofTicked() {
    const chosen = bench.described.classes
      .filter((one) => picker.ticked.has(one.name.toLowerCase()))
      .sort(ORDERS["Most points"]);
    const names = chosen.map((one) => one.name);
    const askToMerge = () =>
      askName(root, {
        title: `Merge ${counted(names.length, "class", "classes")}`,
        action: "Merge",
        name: names[0],
        note: listed(names.slice(0, 20)),
        submit: (name) => merge(names, name),
      });
    return [
      subject(
        `${number(names.length)} ticked`,
        counted(
          chosen.reduce((sum, one) => sum + one.points, 0),
          "point",
        ),
      ),
      h("p.about", {}, listed(names.slice(0, 20)), names.length > 20 && ", …"),
      h(
        "p.tools",
        {},
        bench.tool("M", "Merge…", askToMerge),
        bench.tool("D", "Drop", () => drop(chosen)),
        bench.tool("K", "Keep only these", () =>
          bench.edit({ keep: { names } }, { done: () => aim(names[0]) }),
        ),
        button("Untick", () => picker.untick()),
      ),
      picker.current && h("h3.note", {}, "At the cursor: ", typed(picker.current.name)),
    ];
  }

  function ofOne(one) {
    const { name, parent } = one;
    const rename = () =>
      askName(root, {
        title: ["Rename ", typed(name)],
        action: "Rename",
        name,
        note: "The old name stays as a synonym. Another class's name merges the two.",
        submit: (renamed) => merge([name], renamed),
      });
    const mergeInto = () =>
      askClass(root, {
        title: ["Merge ", typed(name), " into"],
        action: "Merge",
        classes: others(name),
        submit: (target) => merge([name], target),
      });
    const define = () =>
      askSense(root, one, (sense) => bench.edit({ define: { class_name: name, entity: sense } }));
    return [
      subject(
        name,
        `${counted(one.points, "point")} · No. ${one.number}`,
        parent && [" · under ", typed(parent)],
      ),
      meaning(one),
      h(
        "p.tools",
        {},
        bench.tool("R", "Rename…", rename),
        bench.tool("M", "Merge into…", mergeInto),
        bench.tool("D", "Drop", () => drop([one])),
        bench.tool("S", "Sense…", define),
      ),
    ];
  }

  function members({ name }, { groups, total }) {
    if (!total)
      return empty("No point goes to this class", "See what falls ", link("outside", {}, "outside"), ".");
    const tool = (label, group, action) =>
      button(label, () => action(bench, group), {
        "aria-label": `${label}: ${group.name}`,
        "data-key": `${label} ${keyOf(group)}`,
      });
    const row = (group) => [
      [typed(group.name), h("p.note", {}, otherStrings(group))],
      number(group.points),
      bench.mayEdit &&
        total > 1 &&
        group.name !== name && [tool("Split off", group, askToAdd), " ", tool("Move", group, askToFile)],
    ];
    return [
      table(["What it takes", "#Points", "#"], groups.map(row)),
      total > groups.length &&
        h("p.note", {}, `And ${number(total - groups.length)} more, with fewer points.`),
    ];
  }

  const detail = bench.browse({
    label: "Classes",
    hasTicks: bench.mayEdit,
    start: query.name?.toLowerCase(),
    tools: [order, bench.tool("A", "Add…", () => askToAdd(bench, null, aim))],
    head: (one) => (picker.ticked.size ? ofTicked() : ofOne(one)),
    casts: (one) => ({ class_name: one.name }),
    foot: members,
    nothing: () =>
      empty("No class has that in its name", "See whether it falls ", link("outside", {}, "outside"), "."),
    onwant: drawList,
  });
  const { picker } = bench;

  function drawList() {
    const all = bench.described.classes.map((one) => ({
      ...one,
      key: one.name.toLowerCase(),
      note: one.parent && ["under ", typed(one.parent)],
    }));
    const keys = new Set(all.map((one) => one.key));
    for (const key of picker.ticked) if (!keys.has(key)) picker.ticked.delete(key);
    const sought = picker.sought.toLowerCase();
    const isExact = (one) => Number(one.key === sought);
    const found = all.filter((one) => one.key.includes(sought));
    picker.show(found.sort((one, other) => isExact(other) - isExact(one) || ORDERS[order.value](one, other)));
    return detail();
  }
  return bench.refresh;
}

// A page whose rows are groups of points that the server lists. `of` says which.
function ofGroups(page, of, { label, note, head, nothing, ...options }) {
  const bench = new Bench(page, {
    ...options,
    async load() {
      const { sought, limit } = bench.picker;
      const { groups, total, last_decision } = await get("casts", {
        ...of,
        containing: sought,
        limit: Math.min(limit, 10_000),
      });
      return () => {
        if (sought !== bench.picker.sought) return;
        bench.picker.show(
          groups.map((one) => ({ ...one, key: keyOf(one), note: note(one), seen: last_decision })),
          total,
        );
        return detail();
      };
    },
  });
  const detail = bench.browse({
    label,
    head,
    casts: (group) => ({ ...of, group: group.key }),
    nothing: () => (bench.picker.sought ? empty("Nothing matches", "Try a shorter word.") : nothing()),
  });
  return bench;
}

export function outside(page) {
  const bench = ofGroups(
    page,
    { outside: true },
    {
      tab: "outside",
      label: "Outside",
      summary: "What no class takes. A model learns these things as background.",
      note: (group) => otherStrings(group),
      nothing: () => empty("Nothing falls outside", "Every answer has a class, or was decided to have none."),
      head(group) {
        const leaving = () => bench.picker.leave([group.key]);
        return [
          subject(group.name, counted(group.points, "point"), " · typed as ", listed(distinct(group.strings))),
          meaning(group),
          h(
            "p.tools",
            {},
            bench.tool("A", "Add as a class…", () => askToAdd(bench, group, leaving)),
            bench.tool("F", "File under…", () => askToFile(bench, group, leaving)),
          ),
        ];
      },
    },
  );
  return bench.refresh;
}

export function casts(page) {
  const bench = ofGroups(
    page,
    { doubtful: true },
    {
      tab: "casts",
      label: "Doubtful casts",
      summary: "Strings whose class is in doubt. A decision holds for every point with that string.",
      note: (group) => ["→ ", typed(group.class_name)],
      nothing: () => empty("No cast is doubtful", "Next, ", link("releases", {}, "release"), " the list."),
      async undo() {
        const undone = await undoMyLast(page.me);
        if (undone?.text) bench.picker.aim(undone.text);
        await bench.refresh();
      },
      head({ key, name: text, class_name, points, all_points, strings, seen }) {
        async function cast(name) {
          bench.picker.leave([key]);
          const outcome = ["“", typed(text), "” now goes to ", typed(name), "."];
          await decide({ text, class_name: name, seen }, outcome).finally(bench.refresh);
        }
        const other = () =>
          askClass(page.root, {
            title: ["Cast ", typed(text), " to"],
            action: "Cast",
            classes: bench.described.classes,
            submit: cast,
          });
        return [
          subject(
            text,
            `${number(points)} of ${counted(all_points, "point")} in doubt`,
            distinct(strings).length > 1 && [" · typed as ", listed(distinct(strings))],
          ),
          h(
            "p.about",
            {},
            "It goes to ",
            link("classes", { name: class_name }, typed(class_name)),
            ". If it was misread, ",
            link("review", { text }, "review its meaning"),
            ".",
          ),
          h(
            "p.tools",
            {},
            bench.tool("1", ["Yes, ", typed(class_name)], () => cast(class_name)),
            bench.tool("C", "Another class…", other),
            bench.tool("0", "No class", () => cast(NO_CLASS)),
          ),
        ];
      },
    },
  );
  return bench.refresh;
}

export function listHistory(page) {
  function askToGoBack({ version, summary }) {
    const seen = bench.editor.version;
    const later = seen - version;
    ask(
      page.root,
      {
        title: `Go back to before version ${version}`,
        action: "Go back",
        submit: () => bench.edit({ undo: version }, { version: seen }),
      },
      h(
        "p",
        {},
        "This takes back “",
        typed(summary),
        "”",
        later > 0 && ` and the ${counted(later, "change")} after it`,
        ".",
      ),
    );
  }
  const row = (change) => [
    `${change.version}`,
    [
      typed(change.summary),
      h("p.note", {}, change.changed_by && [typed(change.changed_by), ", "], when(change.changed_time)),
    ],
    bench.mayEdit &&
      button("Go back to before", () => askToGoBack(change), {
        "aria-label": `Go back to before version ${change.version}`,
        "data-key": `${change.version}`,
      }),
  ];
  const bench = new Bench(page, {
    tab: "history",
    summary: "The latest changes of the list, by anybody.",
    isAlwaysShown: true,
    load:
      ({ changes, has_own_numbers }) =>
      () =>
        redraw(
          bench.body,
          changes.length > 0 && card(null, table(["Version", "Change", "#"], changes.map(row))),
          has_own_numbers &&
            bench.mayEdit &&
            card(
              "The list has numbers of its own",
              h("p.note", {}, "A release keeps them, and is refused if an earlier release gave others."),
              button("Forget them", () => bench.edit({ renumber: true })),
            ),
        ),
  });
  return bench.refresh;
}
