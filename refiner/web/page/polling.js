// Following the service: its collections and labels, its health, and whether the grid has fallen behind.

import * as api from "./api.js";
import { byId, element, fill } from "./dom.js";
import { showHealth, warn } from "./health.js";
import * as listing from "./listing.js";
import { NOTICES } from "./notice.js";
import { showSources } from "./sources.js";
import { go, view } from "./view.js";

const POLL_MS = 2000;
let timer;
let fetched = {};
let turn = 0; // of the latest poll; an earlier one's answers are dropped

function offer(select, names, chosen) {
  const all = chosen === null || names.includes(chosen) ? names : [...names, chosen];
  fill(select, all.map((name) => element("option", { value: name }, name)));
  select.value = chosen;
  select.disabled = !all.length;
}

/** The history is long, and only grows when the estimates change. */
async function historyFor({ name, summary }) {
  const estimates = JSON.stringify([name, summary?.sources.map((source) => source.reliability)]);
  if (estimates !== fetched.estimates) fetched = { estimates, ...(await api.get(name, "history")) };
  return fetched.history;
}

async function look(collection) {
  const names = await api.collections();
  if (!names.includes(collection)) return { names };
  const status = await api.get(collection, "status");
  return { names, status, history: await historyFor(status) };
}

function show({ names, status = null, history }) {
  const labels = status?.summary?.labels ?? [];
  if (view.collection === null && names.length) return go({ collection: names[0] }, { replace: true });
  if (view.label === null && labels.length) return go({ label: labels[0] }, { replace: true });
  offer(byId("collection"), names, view.collection);
  offer(byId("label"), labels, view.label);
  showHealth(status);
  byId("new-label").disabled = byId("sources-panel").hidden = !status;
  byId("controls").hidden = !status || view.label === null;
  if (!status) return listing.blank(names.length ? NOTICES.unknownCollection(view.collection) : NOTICES.noCollections());
  showSources(status.summary?.sources ?? [], history, view.label);
  if (view.label === null) return listing.blank(status.items ? NOTICES.noLabels() : NOTICES.noItems(view.collection));
  listing.keepUp(`${status.position} ${status.settled}`);
}

export async function poll() {
  const own = ++turn;
  clearTimeout(timer);
  const seen = await look(view.collection).catch((error) => error);
  if (own !== turn) return;
  if (!document.hidden) timer = setTimeout(poll, POLL_MS);
  if (seen instanceof Error) warn(`${seen.message} The page keeps trying.`);
  else show(seen);
}

document.addEventListener("visibilitychange", poll);
