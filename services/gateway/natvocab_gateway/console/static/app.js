// Signs in, shows the page that the address names, and keeps it current.
//
// A page is a function of { root, query, me, signal }. It may return a function that fetches and draws its
// content, which is then called at once and whenever the dataset changes. `signal` aborts on leaving.

import { call, get } from "./api.js";
import { button, card, code, empty, h, notify, redraw, tabLinks, typed } from "./dom.js";
import { annotate } from "./pages/annotate.js";
import { decisions } from "./pages/decisions.js";
import { entity } from "./pages/entity.js";
import { image, images } from "./pages/images.js";
import { reduce } from "./pages/reduce.js";
import { refinements } from "./pages/refinements.js";
import { releases } from "./pages/releases.js";
import { review } from "./pages/review.js";
import { headline, status } from "./pages/status.js";
import { vocabulary } from "./pages/vocabulary.js";

const PULSE_MS = 500;
const TABS = {
  vocabulary: "Vocabulary",
  images: "Images",
  review: "Review",
  reduce: "Reduce",
  releases: "Releases",
};
const PAGES = { vocabulary, entity, images, image, review, refinements, decisions, reduce, releases, status };
const TAB_OF = { entity: "vocabulary", image: "images", refinements: "review", decisions: "review" };

const main = document.querySelector("main");
const nav = document.querySelector("nav");
let me = null;
let open = null;
let revision = null;

function place() {
  const [name, search] = location.hash.replace(/^#\/?/, "").split("?");
  return { name, query: Object.fromEntries(new URLSearchParams(search)) };
}

function signedOut(reason) {
  me = null;
  open?.leaving.abort();
  for (const part of [nav, document.getElementById("pulse"), document.getElementById("who")]) redraw(part);
  redraw(
    main,
    h(
      "div.narrow",
      {},
      card(
        null,
        h("h1", {}, "Open your link"),
        reason && h("p.problem", {}, reason),
        h(
          "p",
          {},
          "Everyone uses the console through a link of their own. Ask whoever runs this server for yours.",
        ),
        h("p", {}, "If that is you, make one:"),
        h("p", {}, code("natvocab links add YOU --role reviewer")),
      ),
    ),
  );
}

async function signIn() {
  const { name, query } = place();
  try {
    if (name === "join") {
      await call("POST", "session", { body: { token: query.token ?? "" } });
      history.replaceState(null, "", "/");
    }
    me = await get("session");
  } catch (error) {
    return signedOut((name === "join" || error.status !== 401) && error.message);
  }
  const leave = () => call("DELETE", "session").then(() => signedOut());
  redraw(
    document.getElementById("who"),
    h("span", {}, typed(me.name), ` · ${me.role}`),
    button("Sign out", leave),
  );
  redraw(document.getElementById("pulse"));
  show();
}

async function show() {
  const { name: asked, query } = place();
  const isAnnotator = me.role === "annotator";
  const name = isAnnotator ? "annotate" : Object.hasOwn(PAGES, asked) ? asked : "vocabulary";
  redraw(nav, !isAnnotator && tabLinks(TABS, TAB_OF[name] ?? name));
  document.title = `${name[0].toUpperCase()}${name.slice(1)} · natvocab`;

  open?.leaving.abort();
  const root = h(`div.page.${name}`, { "aria-busy": "true" });
  const page = (open = { root, leaving: new AbortController(), revision });
  main.replaceChildren(root);
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
  page.refresh = (isAnnotator ? annotate : PAGES[name])({ root, query, me, signal: page.leaving.signal });
  try {
    await page.refresh?.();
  } catch (error) {
    page.refresh = null;
    redraw(
      root,
      card(
        null,
        empty("This page cannot be shown", error.message),
        h("p.centred", {}, button("Try again", show)),
      ),
    );
  }
  root.removeAttribute("aria-busy");
}

async function beat() {
  const line = document.getElementById("pulse");
  try {
    const pulse = await get("pulse");
    revision = pulse.revision;
    const latest = headline(pulse);
    if (me && !latest.isEqualNode(line.firstChild)) redraw(line, latest);
    dispatchEvent(new CustomEvent("pulse", { detail: pulse }));
  } catch (error) {
    if (error.status === 401 || error.status === 403) return signedOut(error.message);
    return redraw(line, h("span.state.bad", {}, "Not connected"));
  }
  const page = open;
  // Drawing anew under a pressed pointer would swallow the click.
  if (page.revision === revision || page.root.matches("[aria-busy], :active")) return;
  page.revision = revision;
  await page.refresh?.().catch((error) => {
    if (error.mayPass) page.revision = null;
    throw error;
  });
}

async function keepCurrent() {
  try {
    if (me && me.role !== "annotator" && !document.hidden) await beat();
  } finally {
    setTimeout(keepCurrent, PULSE_MS);
  }
}

addEventListener("hashchange", () => (me && place().name !== "join" ? show() : signIn()));
addEventListener("unhandledrejection", (event) => {
  if (event.reason?.status === undefined) return;
  event.preventDefault();
  notify(event.reason.message);
});
await signIn();
keepCurrent();
