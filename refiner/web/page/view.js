// What the reviewer is looking at. It lives in the address, so links, reloading and Back all work.

export const PAGE_SIZE = 60;
const LAST_PAGE = Math.floor(2 ** 31 / PAGE_SIZE); // that the API can be asked for
const ORDERS = ["refined", "input", "suspect", "informative"];
const DEFAULTS = { collection: null, label: null, order: "refined", page: 1, hide: false };
const listeners = [];

function fromAddress() {
  const query = new URLSearchParams(location.search);
  return {
    collection: query.get("collection") || null,
    label: query.get("label") || null,
    order: ORDERS.includes(query.get("order")) ? query.get("order") : DEFAULTS.order,
    page: Math.min(Math.max(1, Number.parseInt(query.get("page"), 10) || 1), LAST_PAGE),
    hide: query.get("hide") === "true",
  };
}

export const view = fromAddress();

function show(next) {
  const before = { ...view };
  Object.assign(view, next);
  for (const listener of listeners) listener(before);
}

/** Any change but a turn of the page goes back to the first. `replace` keeps the step out of the history. */
export function go(changes, { replace = false } = {}) {
  const next = { ...view, page: 1, ...changes };
  const query = new URLSearchParams(Object.entries(next).filter(([name, value]) => value !== DEFAULTS[name]));
  history[replace ? "replaceState" : "pushState"](null, "", `?${query}`);
  show(next);
}

export const onViewChange = (listener) => listeners.push(listener);

addEventListener("popstate", () => show(fromAddress()));
