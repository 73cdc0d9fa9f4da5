// Calls to the gateway.

const PATIENCE_MS = 30_000;

// `status` is 0 when the gateway could not be reached.
export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }

  get mayPass() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export function address(path, query = {}) {
  const search = new URLSearchParams(query).toString();
  return `/console/api/${path}${search && `?${search}`}`;
}

export async function call(method, path, { query, body } = {}) {
  const response = await fetch(address(path, query), {
    method,
    headers: body ? { "Content-Type": "application/json" } : {},
    body: body && JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value),
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => {
    throw new ApiError("The server cannot be reached. Check your connection.", 0);
  });
  if (response.ok) return response.status === 204 ? null : response.json();
  const { detail } = await response
    .json()
    .catch(() => ({ detail: `The server answered ${response.status}.` }));
  const message = Array.isArray(detail)
    ? detail.map((one) => `${one.loc.at(-1)}: ${one.msg}`).join("\n")
    : detail;
  throw new ApiError(message, response.status);
}

export const get = (path, query) => call("GET", path, { query });

// Every page of a list, joined into one answer.
export async function getAll(path) {
  const all = await get(path);
  while (all.next_page_token) {
    const page = await get(path, { page_token: all.next_page_token });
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
