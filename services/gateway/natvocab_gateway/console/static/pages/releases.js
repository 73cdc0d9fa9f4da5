// Making releases, and comparing two.

import { call, get, getAll, inOrder, latest } from "../api.js";
import {
  button,
  card,
  code,
  counted,
  download,
  empty,
  entityLink,
  field,
  form,
  h,
  heading,
  link,
  notify,
  number,
  redraw,
  table,
  typed,
  when,
} from "../dom.js";
import { askDownload } from "../lists/dialogs.js";

const AT_ONCE = 200;
const under = (parent) => (parent ? ["under ", typed(parent)] : "at the top");

function changeRow({ change, number: id, entity, name, old_parent, new_parent, old_points, new_points }) {
  const place = {
    added: new_parent && under(new_parent),
    removed: old_parent && under(old_parent),
    moved: [under(old_parent), " → ", under(new_parent)],
  };
  return [
    h(`span.change.${change}`, {}, change),
    `${id}`,
    [entity ? entityLink(entity, name) : typed(name), h("span.note", {}, " ", place[change])],
    `${number(old_points)} → ${number(new_points)}`,
  ];
}

export function releases({ root, query, me }) {
  const name = h("input", {
    required: true,
    maxlength: 64,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]*",
    title: "Letters, digits, dots, dashes and underscores",
    placeholder: "v1",
  });
  const size = h("input", { type: "number", min: 1, step: 1, value: query.size, oninput: explain });
  const alpha = h("input", {
    type: "number",
    min: 0,
    max: 1,
    step: "any",
    required: true,
    value: query.alpha ?? 0.5,
  });
  const [from, to] = [0, 1].map(() => h("select", { onchange: () => compare() }));
  const [list, changes] = [h("div"), h("div")];
  const comparison = card("Compare", h("div.tools", {}, field("From", from), field("To", to)), changes);
  comparison.hidden = true;

  const [explanation, reducing] = [h("p.note"), field("α", alpha)];
  let described = null; // the class list
  let released = null;
  let unanswered = null; // the name of a release that may have been made

  function explain() {
    const count = described?.classes.length;
    size.placeholder = count ? "the list" : "all";
    reducing.hidden = alpha.disabled = !size.value;
    redraw(
      explanation,
      size.value
        ? ["It freezes the best vocabulary of that size", count > 0 && ", and not the class list", "."]
        : count
          ? [
              "It freezes the ",
              link("classes", {}, "class list"),
              `, with ${counted(count, "class", "classes")}.`,
            ]
          : [
              "It freezes the whole vocabulary. To choose the classes, make a ",
              link("classes", {}, "class list"),
              ".",
            ],
    );
  }

  async function create() {
    const wanted = name.value;
    const choice = size.value
      ? { size: size.valueAsNumber, alpha: alpha.valueAsNumber }
      : { classes_version: described?.version };
    try {
      await call("POST", "releases", { body: { name: wanted, ...choice } });
    } catch (error) {
      // An answer can be lost after the release was made, and another try then finds its name taken.
      if (error.mayPass && !released?.some((one) => one.name === wanted)) unanswered = wanted;
      await refresh();
      if (unanswered !== wanted || !released.some((one) => one.name === wanted)) return notify(error.message);
    }
    await refresh();
    const made = released.find((one) => one.name === wanted);
    notify(`Released ${wanted}, with ${counted(made.classes, "class", "classes")}.`);
    [name.value, unanswered] = ["", null];
  }

  root.append(
    heading("Releases", "A release never changes, and a class keeps its number from one to the next."),
    h(
      "div.split",
      {},
      h(
        "div",
        {},
        me.role === "reviewer" &&
          card(
            "New release",
            form(
              create,
              h(
                "div.tools",
                {},
                field("Name", name),
                field("Classes", size),
                reducing,
                h("button.primary", {}, "Release"),
              ),
              explanation,
            ),
          ),
        list,
      ),
      comparison,
    ),
  );

  function drawChanges(rows, limit) {
    redraw(
      changes,
      rows.length
        ? table(["Change", "#No.", "Class", "#Points"], rows.slice(0, limit).map(changeRow))
        : empty("No difference", "Choose two other releases."),
      rows.length > limit &&
        h(
          "p.tools",
          {},
          button(`Show all ${number(rows.length)}`, () => drawChanges(rows, Infinity)),
        ),
    );
  }
  const compare = latest(
    () => get("diff", { old_name: from.value, new_name: to.value }),
    (diff) => drawChanges(diff.changes, AT_ONCE),
  );

  const refresh = inOrder(async () => {
    const [{ releases: all }, listed] = await Promise.all([getAll("releases"), get("class-list")]);
    described = listed;
    explain();
    if (all.length === released?.length) return; // releases are only ever added
    redraw(
      list,
      card(
        "Released",
        all.length
          ? [
              table(
                ["Name", "#Classes", "#Points", "#Files"],
                all.toReversed().map((one) => [
                  [one.name, h("p.note", {}, when(one.created_time))],
                  number(one.classes) + (one.alpha === null ? "" : ` (α ${one.alpha})`),
                  number(one.points),
                  [
                    download(`${one.name}.json`, "release.json", { name: one.name }),
                    " ",
                    button("Download…", () => askDownload(root, one.name), {
                      "aria-label": `Download: ${one.name}`,
                    }),
                  ],
                ]),
              ),
              h(
                "p.note",
                {},
                "Cast new data to one with ",
                code("--release"),
                ".",
                all.length === 1 && " Make a second to compare them.",
              ),
            ]
          : empty("No releases yet", "Once the classes look right, a reviewer gives them a name here."),
      ),
    );
    for (const [select, place] of [
      [from, -2],
      [to, -1],
    ]) {
      redraw(
        select,
        all.map((one) => h("option", { selected: one === all.at(place) }, one.name)),
      );
    }
    comparison.hidden = all.length < 2;
    if (!comparison.hidden) await compare();
    released = all;
  });
  return refresh;
}
