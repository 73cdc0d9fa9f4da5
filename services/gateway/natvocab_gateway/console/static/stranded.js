// The part of Status that shows the images that their annotators will not finish, and who has them now.

import { get } from "./api.js";
import { card, code, counted, h, link, table, typed } from "./dom.js";

const CAUSES = {
  revoked: "link revoked",
  other_role: "got another role",
  no_link: "has no link",
  skipped: "skipped it, as it could not be shown",
  added_again: "skipped it, and it was added again",
};

function advice({ cause }) {
  if (cause === "no_link") return ["Give them a link, or run ", code("natvocab links revoke"), "."];
  if (cause === "skipped") return ["Repair its file, and run ", code("natvocab images add"), " again."];
  return ["Invite someone with ", code("natvocab links add"), "."];
}

function outlook(task) {
  const state = (kind, ...text) => h(`span.state.${kind}`, {}, text);
  if (task.cause !== "no_link") {
    if (task.holders.length) return state("good", "With ", typed(task.holders.join(", ")));
    if (task.has_taker) return state("busy", "On offer again");
  }
  return [state("bad", "Nobody can take it"), h("p.note", {}, advice(task))];
}

function row(task) {
  const { image, annotator, cause, marks, boxes } = task;
  const done = boxes ? `${marks} of ${counted(boxes, "box", "boxes")} named` : counted(marks, "mark");
  return [
    [marks ? link("image", { name: image }, typed(image)) : typed(image), h("p.note", {}, done)],
    [typed(annotator), h("p.note", {}, CAUSES[cause])],
    outlook(task),
  ];
}

// Resolves to a card, or to nothing if there are no such images.
export async function strandedCard() {
  const { stranded, next_page_token } = await get("stranded");
  if (!stranded.length) return null;
  const section = card(
    "Left unfinished",
    h("p.note", {}, "These do not count as finished, and go to someone else. The marks made so far stay."),
    table(["Image", "Left by", "Now"], stranded.map(row)),
    next_page_token && h("p.note", {}, `These are the first ${stranded.length}.`),
  );
  section.classList.add("stranded");
  return section;
}
