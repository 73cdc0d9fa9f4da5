// The backlog, the connectors and the annotators' progress.

import { get, getAll } from "../api.js";
import {
  bar,
  card,
  code,
  counted,
  empty,
  h,
  heading,
  link,
  number,
  redraw,
  table,
  typed,
  when,
} from "../dom.js";
import { strandedCard } from "../stranded.js";

const state = (kind, text) => h(`span.state.${kind}`, {}, text);

function backlog({ stale_images, recomputing }) {
  if (recomputing) return state("busy", `Recomputing, ${counted(stale_images, "image")} left`);
  return stale_images
    ? state("busy", `${counted(stale_images, "image")} waiting`)
    : state("good", "Up to date");
}

// For the header of every page.
export function headline({ status, connectors }) {
  const failing = connectors.filter((one) => one.error).length;
  return link(
    "status",
    {},
    backlog(status),
    status.parked.count > 0 && state("bad", `${number(status.parked.count)} parked`),
    failing > 0 && state("bad", `${counted(failing, "connector")} failing`),
    connectors.length > 0 && !failing && state("good", counted(connectors.length, "connector")),
  );
}

function connectorState({ error, synced_at, platform }) {
  if (error) return [state("bad", "Failing"), " ", typed(error)];
  if (synced_at) return state("good", `Reconciled ${when(Date.parse(synced_at) / 1000)}`);
  return platform === "caesar" ? state("good", "Takes webhooks") : state("busy", "Not reconciled yet");
}

export function status({ root, me, signal }) {
  const [suite, people] = [h("div"), h("div")];
  root.append(
    heading("Status", "Of the dataset ", typed(me.dataset), "."),
    h("div.split", {}, suite, people),
  );

  let drawn = null;
  function drawSuite({ status, connectors }) {
    // Drawing the same again would undo the selection of an error that someone is copying.
    if (drawn === (drawn = JSON.stringify([status, connectors]))) return;
    redraw(
      suite,
      card(
        "Backlog",
        h(
          "p",
          {},
          backlog(status),
          status.stale_images > 0 && ` The oldest has waited ${Math.round(status.oldest_stale_seconds)} s.`,
        ),
        h("p.note", {}, `${counted(status.points, "point")} on ${counted(status.images, "image")}.`),
        status.parked.count > 0 &&
          table(
            ["Parked image", "Cause"],
            status.parked.images.map((one) => [typed(one.image), typed(one.cause)]),
          ),
      ),
      card(
        "Connectors",
        connectors.length
          ? table(
              ["Name", "State"],
              connectors.map((one) => [typed(one.name), connectorState(one)]),
            )
          : empty(
              "No platform is connected",
              "To follow Label Studio, CVAT or Zooniverse, run ",
              code("natvocab connect"),
              ".",
            ),
      ),
    );
  }
  addEventListener("pulse", (event) => event.detail.revision && drawSuite(event.detail), { signal });

  return async () => {
    const asked = [get("pulse"), get("progress"), getAll("links"), strandedCard()];
    const [pulse, progress, { links }, stranded] = await Promise.all(asked);
    drawSuite(pulse);
    redraw(
      people,
      card(
        "Tasks",
        progress.wanted
          ? [
              h(
                "p",
                {},
                `${number(progress.finished)} of ${counted(progress.wanted, "task")} finished, on ${counted(progress.images, "image")}.`,
              ),
              bar(progress.finished / progress.wanted),
            ]
          : empty("No images are on offer", "Add some with ", code("natvocab images add FOLDER"), "."),
      ),
      stranded,
      card(
        "People",
        table(
          ["Name", "Role", "#Finished"],
          links.map((one) => [typed(one.name), one.role, one.role === "annotator" && number(one.finished)]),
        ),
        h("p.note", {}, "Invite someone with ", code("natvocab links add NAME"), "."),
      ),
    );
  };
}
