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
  redrawFor,
  table,
  typed,
  when,
} from "../dom.js";
import { strandedCard } from "../stranded.js";

const state = (kind, text) => h(`span.state.${kind}`, {}, text);

const OVERDUE_SECONDS = 120; // a stage may answer its health checks and yet hang in a call
const PARTS = { redis: "Redis", worker: "Every worker" };
const named = (part) => PARTS[part] ?? `The ${part}`;

function backlog({ stale_images, oldest_stale_seconds, recomputing, down }) {
  if (down.length) return state("bad", down.map((part) => `${named(part)} is down`).join(". "));
  if (recomputing) return state("busy", `Recomputing, ${counted(stale_images, "image")} left`);
  if (stale_images && oldest_stale_seconds > OVERDUE_SECONDS)
    return state("bad", `${counted(stale_images, "image")} waiting, for up to ${Math.floor(oldest_stale_seconds / 60)} min`);
  return stale_images
    ? state("busy", `${counted(stale_images, "image")} waiting`)
    : state("good", "Up to date");
}

// For the header, when the pulse has failed.
export const outage = (error) =>
  state("bad", `${error.status ? "The server is down" : "Not connected"}. Trying again`);

function outageCard({ status, message }) {
  const cause =
    status === 503
      ? "The gateway answers, but the vocab service or its database is down."
      : "The suite is off or hangs, or this browser cannot reach it.";
  return card(
    "Backlog",
    h("p", {}, state("bad", cause)),
    h("p.note", {}, status !== 0 && status !== 503 && `${message} `, "This page tries again by itself."),
  );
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

  function drawSuite(pulse) {
    if (pulse instanceof Error) return redrawFor(suite, pulse.status, () => outageCard(pulse));
    const { status, connectors } = pulse;
    redrawFor(suite, [status, connectors], () => [
      card(
        "Backlog",
        h(
          "p",
          {},
          backlog(status),
          status.stale_images > 0 && `. The oldest image has waited ${Math.round(status.oldest_stale_seconds)} s.`,
        ),
        status.down.length > 0 &&
          h(
            "p",
            {},
            `Annotations are stored, but not counted until that is back: ${counted(status.stale_images, "image")} so far. `,
            code("natvocab up"),
            " restarts what has died or hangs, and its log has the cause.",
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
    ]);
  }
  addEventListener("pulse", (event) => drawSuite(event.detail), { signal });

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
