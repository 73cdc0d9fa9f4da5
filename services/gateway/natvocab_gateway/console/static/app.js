// Signs in, shows the page that the address names, and keeps it current.
//
// A page is a function of { root, query, me, signal, kept }. It may return a function that fetches and draws its
// content. That is called at once, whenever anything stored for the dataset changes, and again after it has
// failed. `signal` aborts on leaving. What the page puts in `kept` is there again after Back or a reload.

import { bindTo, call, isBoundToAnother } from "./api.js";
import {
  button,
  card,
  code,
  empty,
  h,
  ignoreRepeats,
  notify,
  redraw,
  retryPictures,
  tabLinks,
  typed,
} from "./dom.js";
import { annotate } from "./pages/annotate.js";
import { casts, classes, listHistory, outside } from "./pages/classes.js";
import { decisions } from "./pages/decisions.js";
import { entity } from "./pages/entity.js";
import { image, images } from "./pages/images.js";
import { reduce } from "./pages/reduce.js";
import { findings, refinements } from "./pages/suggestions.js";
import { releases } from "./pages/releases.js";
import { review } from "./pages/review.js";
import { headline, outage, status } from "./pages/status.js";
import { vocabulary } from "./pages/vocabulary.js";
import { enter, resume } from "./places.js";

const PULSE_MS = 500;
const PULSE_PATIENCE_MS = 5000;
const TABS = {
  vocabulary: "Vocabulary",
  images: "Images",
  review: "Review",
  classes: "Classes",
  releases: "Releases",
};
const OF_CLASSES = { classes, outside, casts, history: listHistory, reduce };
const PAGES = { vocabulary, entity, images, image, review, findings, refinements, decisions, releases, status };
Object.assign(PAGES, OF_CLASSES);
const TAB_OF = { entity: "vocabulary", image: "images", findings: "review", refinements: "review", decisions: "review" };
for (const name in OF_CLASSES) TAB_OF[name] = "classes";

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const pulseLine = document.getElementById("pulse");
const who = document.getElementById("who");
let me = null;
let open = null;
let revision = null;
let isWaiting = false; // to sign in, for the server or for this tab's own link

function asked() {
  const [name, search] = location.hash.replace(/^#\/?/, "").split("?");
  return { name, query: Object.fromEntries(new URLSearchParams(search)) };
}

function drawIfChanged(parent, child) {
  if (!child.isEqualNode(parent.firstChild)) redraw(parent, child);
}

// In place of any page.
function stop(title, ...paragraphs) {
  open?.leaving.abort();
  me = open = null;
  main.classList.remove("outdated");
  for (const part of [nav, pulseLine, who]) redraw(part);
  const body = paragraphs.filter(Boolean).map((one) => h("p", {}, one));
  drawIfChanged(main, h("div.narrow", {}, card(null, h("h1", {}, title), body)));
}

function signedOut(reason) {
  isWaiting = false;
  stop(
    "Open your link",
    reason && h("span.problem", {}, reason),
    "Everyone uses the console through a link of their own. Ask whoever runs this server for yours.",
    "If that is you, make one:",
    code("natvocab links add YOU --role reviewer"),
  );
}

function displaced(other) {
  isWaiting = true;
  const goOn = () => (bindTo(other.id), history.replaceState(null, "", "/"), signIn());
  stop(
    "Another link was opened in this browser",
    "This tab has stopped, so that nothing is done in another dataset or under another name.",
    "Open its own link again to go on where you were.",
    button(["Go on as ", typed(other.name), " in ", typed(other.dataset)], goOn),
  );
}

// `wasRefused` when a link that worked has just been refused.
async function signIn({ wasRefused = false } = {}) {
  const { name, query } = asked();
  const isJoining = name === "join";
  let found;
  isWaiting = false;
  try {
    const patience = PULSE_PATIENCE_MS;
    if (isJoining) await call("POST", "session", { body: { token: query.token ?? "" }, patience });
    found = await call("GET", "session", { patience });
  } catch (error) {
    if (!error.mayPass) return signedOut((isJoining || wasRefused || error.status !== 401) && error.message);
    isWaiting = true;
    return stop("The server is not answering", error.message, "This page tries again by itself.");
  }
  if (isJoining) history.replaceState(null, "", "/");
  else if (isBoundToAnother(found.id)) return displaced(found);
  bindTo((me = found).id);
  const leave = () => call("DELETE", "session").then(() => signedOut());
  redraw(who, h("span", {}, typed(me.name), ` · ${me.role}`), button("Sign out", leave));
  redraw(pulseLine);
  revision = null;
  show();
}

async function show() {
  const { name: wanted, query } = asked();
  const isAnnotator = me.role === "annotator";
  const name = isAnnotator ? "annotate" : Object.hasOwn(PAGES, wanted) ? wanted : "vocabulary";
  redraw(nav, !isAnnotator && tabLinks(TABS, TAB_OF[name] ?? name));
  document.title = `${name[0].toUpperCase()}${name.slice(1)} · natvocab`;

  open?.leaving.abort();
  const place = enter(me);
  const root = h(`div.page.${name}`, { "aria-busy": "true" });
  const page = (open = { root, leaving: new AbortController(), failure: h("div.failure") });
  main.replaceChildren(page.failure, root);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  const given = { root, query, me, signal: page.leaving.signal, kept: place.kept };
  page.refresh = (isAnnotator ? annotate : PAGES[name])(given);
  await refresh(page);
  if (page === open) resume(place, root);
  root.removeAttribute("aria-busy");
}

// A page that fails is hidden, and not left to look current. It keeps its state for when it recovers.
async function refresh(page) {
  Object.assign(page, { revision, isRefreshing: true });
  retryPictures(page.root);
  try {
    await page.refresh?.();
    page.root.hidden = false;
    redraw(page.failure);
  } catch (error) {
    if (error.status === undefined) reportError(error);
    if (error.mayPass || error.status === 401) page.revision = undefined;
    page.root.hidden = true;
    const advice = [error.message, " This page tries again by itself."];
    drawIfChanged(page.failure, card(null, empty("This page cannot be shown", advice)));
  }
  page.isRefreshing = false;
}

async function beat() {
  const asking = me;
  const pulse = await call("GET", "pulse", { patience: PULSE_PATIENCE_MS }).catch((error) => error);
  if (me !== asking) return;
  main.classList.toggle("outdated", pulse instanceof Error && pulse.status !== 401);
  if (pulse instanceof Error) {
    if (pulse.status === 401) return signIn({ wasRefused: true });
    drawIfChanged(pulseLine, outage(pulse));
  } else {
    // A connector's state is not part of the revision: its lease changes without the dataset's lock.
    revision = JSON.stringify([pulse.revision, pulse.connectors]);
    drawIfChanged(pulseLine, pulse.status ? headline(pulse) : h("span"));
    // Drawing anew under a pressed pointer would swallow the click.
    if (open.revision !== revision && !open.isRefreshing && !open.root.matches(":active")) refresh(open);
  }
  dispatchEvent(new CustomEvent("pulse", { detail: pulse }));
}

async function keepCurrent() {
  try {
    if (!document.hidden) await (me ? beat() : isWaiting && signIn());
  } finally {
    setTimeout(keepCurrent, PULSE_MS);
  }
}

ignoreRepeats();
addEventListener("hashchange", () => (me && asked().name !== "join" ? show() : signIn()));
addEventListener("unhandledrejection", (event) => {
  if (event.reason?.status === undefined) return;
  event.preventDefault();
  notify(event.reason.message);
});
await signIn();
keepCurrent();
