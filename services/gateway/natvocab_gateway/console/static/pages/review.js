// Doubtful strings, one at a time. Any other string can be opened here too, to correct it.

import { get, getAll, latest } from "../api.js";
import { chooser } from "../chooser.js";
import {
  button,
  card,
  counted,
  empty,
  field,
  h,
  link,
  number,
  oneAtATime,
  patches,
  redraw,
  redrawFor,
  typed,
  when,
} from "../dom.js";
import {
  decide,
  keyed,
  listenForKeys,
  NUMBERED,
  outcomeOf,
  person,
  reviewHeading,
  senseLabel,
  undoMyLast,
} from "../reviewing.js";

const NO_CLASS = "no class";
const AT_ONCE = 100;
const LARGEST_PAGE = 10_000;

export function review({ root, query, me, signal, kept }) {
  const mayDecide = me.role === "reviewer";
  const inTurn = oneAtATime();
  // `kept.text` stays on screen however the queue changes, so that a key never decides on another string.
  kept.text ??= query.text ?? null;
  kept.limit ??= AT_ONCE;
  let shown = null;
  let place = 0; // of the shown string in the queue, or where it last was
  let overruled = 0; // the number of a colleague's decision that the reviewer has chosen to change
  const offered = new Map(); // each string's senses, in the order in which they were first shown

  const [subject, verdicts, options, casting] = [h("div"), h("div"), h("div"), h("div")];
  const [string, nothing] = [h("section.card", { hidden: true }, subject, verdicts, options, casting), h("div")];
  const [title, queue] = [h("h2"), h("ol.queue")];
  const search = h("input", {
    type: "search",
    dir: "auto",
    maxlength: 1000,
    value: kept.search,
    oninput: () => ((kept.search = search.value), refresh()),
  });
  const order = h("p.note", {}, "The most harmful first, each with its points that are likely wrong.");
  root.append(
    reviewHeading(
      "review",
      "A decision holds for every point with that string, through every recomputation.",
    ),
    h("div.split.wide", {}, h("div", {}, string, nothing), card(null, title, field("Search", search), order, queue)),
  );
  listenForKeys(root, signal);

  function following() {
    const others = shown.listed.doubts.filter((one) => one.text !== shown.text);
    return (others[place] ?? others[0])?.text ?? null;
  }

  // The queue grows before its end is reached.
  function goTo(text) {
    if (shown.listed.doubts.slice(kept.limit - 2).some((one) => one.text === text)) kept.limit += AT_ONCE;
    kept.text = text;
    return refresh();
  }

  const settle = inTurn(async ({ text, seen }, choice, outcome) => {
    try {
      await decide({ text, seen, ...choice }, "“", typed(text), "” now means ", typed(outcome), ".");
    } catch (error) {
      if (error.status === 409) await refresh();
      throw error;
    }
    // A string that was opened to be corrected stays, to show the effect.
    await goTo(text === query.text ? text : following());
  });
  const takeBack = inTurn(async () => goTo((await undoMyLast(me))?.text || kept.text));

  function verdict(decision, names) {
    const by = decision.decided_by === me.name ? "You" : person(decision.decided_by);
    const time = h("span.note", {}, " ", when(decision.decided_time));
    return h("p", {}, h("strong", {}, by), " decided: ", outcomeOf(decision, names), time);
  }

  function steady(text, senses) {
    const latestOf = (list) => list.map((sense) => [sense.entity, sense]);
    const earlier = (offered.get(text) ?? []).map((sense) => ({ ...sense, points: 0 }));
    offered.set(text, [...new Map([...latestOf(earlier), ...latestOf(senses)]).values()]);
    return offered.get(text);
  }

  function choices(about, senses, off) {
    const pin = (sense) => settle(about, { entity: sense.entity }, sense.name);
    const make = (parent, name) => settle(about, { name, parent: parent.entity }, name);
    const asking = (question) => () => root.appendChild(chooser(question)).showModal();
    const option = (sense, at) => {
      const label = [
        sense.points > 0 && h("span.now", {}, `${counted(sense.points, "point")} now`),
        senseLabel(sense),
      ];
      const attributes = { ...off, "data-entity": sense.entity };
      if (at < NUMBERED) return keyed(`${at + 1}`, label, () => pin(sense), attributes);
      return sense.points > 0 && button(h("span", {}, label), () => pin(sense), attributes);
    };
    const naming = about.text.trim().slice(0, 80);
    return [
      h("div.choices", {}, senses.map(option)),
      !senses.length && h("p.note", {}, "The ontology has no entity for this string."),
      h(
        "p.tools",
        {},
        keyed("0", "None", () => pin({ entity: "none", name: "nothing" }), off),
        keyed("F", "Find another", asking({ title: "Find another entity", chosen: pin }), off),
        keyed("N", "New entity", asking({ title: "New entity", naming, chosen: make }), off),
        keyed(
          "S",
          "Skip",
          inTurn(() => goTo(following() ?? about.text)),
        ),
        keyed("U", "Undo", takeBack, { disabled: !mayDecide }),
      ),
      !mayDecide && h("p.note", {}, "Deciding needs a reviewer's link."),
    ];
  }

  function classChoice(about, names, now, off) {
    const chosen = h(
      "select",
      off,
      names.map((name) => h("option", { value: name, selected: name === now }, name)),
    );
    const choose = () => settle(about, { class_name: chosen.value }, chosen.value);
    return h("div.tools.casting", {}, field("Class", chosen), keyed("C", "Cast to it", choose, off));
  }

  function drawString({ listed, text, found, held, classes }) {
    const about = { text, seen: held.decisions[0]?.number ?? 0 };
    const colleagues = held.decisions.find((one) => one.decided_by !== me.name);
    const isLocked = mayDecide && colleagues !== undefined && colleagues.number !== overruled;
    const off = { disabled: !mayDecide || isLocked };
    const overrule = () => ((overruled = colleagues.number), drawString(shown));
    const senses = steady(text, found.senses);
    const examples = found.examples.slice(0, 6);

    redrawFor(subject, [text, found.points, examples], () => [
      h("h2.subject", { "aria-live": "polite" }, typed(text), h("span.note", {}, counted(found.points, "point"))),
      patches(examples),
    ]);
    redrawFor(
      verdicts,
      [held, isLocked],
      () =>
        held.decisions.length > 0 &&
        h(
          "div.verdicts",
          { role: "status" },
          h(
            "div",
            {},
            held.decisions.map((one) => verdict(one, held.names)),
          ),
          mayDecide && colleagues && keyed("O", "Overrule", overrule, { disabled: !isLocked }),
        ),
    );
    redrawFor(options, [about, senses, off], () => choices(about, senses, off));
    const names = classes && [...new Set([...classes.rows.map((row) => row.name), NO_CLASS])];
    const cast = held.decisions.find((one) => one.class_name) ?? listed.doubts.find((one) => one.text === text);
    const now = (cast ? cast.class_name : examples[0]?.cast_name) || NO_CLASS;
    redrawFor(casting, [about, names, now, off], () => names && classChoice(about, names, now, off));
  }

  function drawQueue({ doubts, total }, text) {
    const entry = (doubt) =>
      button(
        [
          typed(doubt.text),
          h("span.count", {}, `${number(Math.round(10 * doubt.expected_errors) / 10)} of ${number(doubt.points)}`),
        ],
        inTurn(() => goTo(doubt.text)),
        { "aria-current": doubt.text === text && "true", "data-key": doubt.text },
      );
    const more = () => ((kept.limit += 4 * AT_ONCE), refresh());
    const entries = doubts.map(entry);
    if (total > doubts.length)
      entries.push(button(`Show more of ${number(total - doubts.length)}`, more, { class: "further" }));
    redraw(title, counted(total, "doubtful string"), search.value && " with that");
    redrawFor(queue, [doubts, total, text], () => entries.map((one) => h("li", {}, one)));
  }

  function draw(answer) {
    const { listed, text } = answer;
    const hasMoved = text !== shown?.text;
    const at = listed.doubts.findIndex((one) => one.text === text);
    [shown, kept.text, place] = [answer, text, at < 0 ? place : at];
    string.hidden = text === null;
    if (text === null) for (const part of string.children) redrawFor(part, null, () => null);
    else drawString(answer);
    redrawFor(nothing, [text === null, search.value], () => text === null && allDone());
    drawQueue(listed, text);
    const entry = queue.querySelector("[aria-current]");
    const hidden = (top) => top < queue.scrollTop || top > queue.scrollTop + queue.clientHeight - 40;
    if (hasMoved && entry && hidden(entry.offsetTop)) queue.scrollTop = entry.offsetTop - 40;
  }

  const allDone = () =>
    card(
      null,
      empty(
        search.value ? "No doubtful string has that in it" : "Nothing is doubtful",
        "To correct a word anyway, open its class in the ",
        link("vocabulary", {}, "vocabulary"),
        ".",
      ),
      mayDecide && h("p.centred", {}, keyed("U", "Undo", takeBack)),
    );

  const refresh = latest(async () => {
    const wanted = { containing: search.value, page_size: Math.min(kept.limit, LARGEST_PAGE) };
    const listing = getAll("doubts", wanted, ({ doubts }) => doubts.length >= kept.limit);
    const text = kept.text ?? (await listing).doubts[0]?.text ?? null;
    const [listed, found, held, { classes }] = await Promise.all([
      listing,
      text !== null && get("string", { text }),
      text !== null && get("decisions", { text }),
      get("classes"),
    ]);
    return { listed, text, found, held, classes };
  }, draw);
  return refresh;
}
