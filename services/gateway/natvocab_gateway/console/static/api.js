// Calls to the gateway.

const PATIENCE_MS = 30_000;

// Whose page this tab shows. Every request says so, and is refused once the browser holds another link.
let visitor = sessionStorage.getItem("visitor");

export function bindTo(id) {
  sessionStorage.setItem("visitor", (visitor = id));
}

export const isBoundToAnother = (id) => visitor !== null && visitor !== id;

// `status` is 0 when the gateway could not be reached.
export class ApiError extends Error {
  name = "ApiError";

  constructor(message, status) {
    super(message);
    this.status = status;
  }

  get mayPass() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export function address(path, query = {}) {
  const search = new URLSearchParams(query);
  if (visitor && path !== "session") search.set("visitor", visitor);
  return `/console/api/${path}?${search}`.replace(/\?$/, "");
}

function unreachable() {
  throw new ApiError("The server cannot be reached. Check your connection.", 0);
}

export async function call(method, path, options) {
  const response = await respond(method, path, options);
  return response.status === 204 ? null : response.json().catch(unreachable);
}

// The response itself, if it is no refusal.
export async function respond(method, path, { query, body, patience = PATIENCE_MS } = {}) {
  const response = await fetch(address(path, query), {
    method,
    cache: "no-store",
    headers: body ? { "Content-Type": "application/json" } : {},
    body: body && JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value),
    signal: AbortSignal.timeout(patience),
  }).catch(unreachable);
  if (response.ok) return response;
  const { detail } = await response
    .json()
    .catch(() => ({ detail: `The server answered ${response.status}.` }));
  const message = Array.isArray(detail)
    ? detail.map((one) => `${one.loc.at(-1)}: ${one.msg}`).join("\n")
    : detail;
  throw new ApiError(message, response.status);
}

export const get = (path, query) => call("GET", path, { query });

// Every page of a list, or as many as are enough, joined into one answer.
export async function getAll(path, query = {}, isEnough = () => false) {
  const all = await get(path, query);
  while (all.next_page_token && !isEnough(all)) {
    const page = await get(path, { ...query, page_token: all.next_page_token });
    for (const [name, value] of Object.entries(page)) {
      if (Array.isArray(value)) all[name] = all[name].concat(value);
      else all[name] = typeof value === "object" ? { ...all[name], ...value } : value;
    }
  }
  return all;
}

// Wraps an async function so that an answer that a later call has overtaken is dropped.
export function latest(fetching, showing) {
  let calls = 0;
  return async (...given) => {
    const turn = ++calls;
    const answer = await fetching(...given);
    if (turn === calls) showing(answer);
  };
}

// Wraps an async function so that it runs once at a time. Calls that come meanwhile share one more run.
export function inOrder(action) {
  let [running, next] = [Promise.resolve(), null];
  const start = () => ((next = null), (running = action()));
  return () => (next ??= running.then(start, start));
}
