// The page of items on screen: fetching it, and keeping it in step with verdicts that are still on their way.

import { toast } from "./dialogs.js";
import { byId, patch } from "./dom.js";
import * as format from "./format.js";
import { findPictures, showCards } from "./grid.js";
import { NOTICES, showNotice } from "./notice.js";
import { lastStep, markOf, read } from "./verdicts.js";
import { PAGE_SIZE, go, view } from "./view.js";

const STATES = { ready: "Ready", updating: "Updating…", stale: "New results", failed: "Failed" };
const HINTS = {
  refined: "By refined score. Arrows show how far each item moved from its place in the input. Click a picture to see why.",
  input: "In the order that the sources gave. Arrows show how far refinement moved each item.",
  suspect: "Inputs that the neighbours and the other sources contradict, the most doubtful first.",
  informative: "The items whose verdict would teach the most. A few of these are worth many random ones.",
};
const GRACE_MS = 50; // too short to notice, and a frame drawn meanwhile would flicker and slow the answer

let listing = null;
let pencilled = false; // the listing has verdicts that are not drawn yet
let grace = null;
let fetching = new AbortController(); // a browser has few connections, so only the latest request keeps one
let edits = 0;
let checkedAt = null; // the collection's marks when the grid was last compared with it
let state = "ready";

export const pageCount = () => Math.max(1, Math.ceil((listing?.total ?? 0) / PAGE_SIZE));

function showState() {
  patch(byId("state"), { textContent: STATES[state] });
  patch(byId("state").dataset, { state });
  byId("update").classList.toggle("primary", state === "stale");
}

/** "Updating", and the verdicts on their way, are drawn only if the answer is not there at once. */
export function setState(next) {
  state = next;
  byId("grid").ariaBusy = next === "updating";
  if (next !== "updating") return showProgress();
  grace ??= setTimeout(showProgress, GRACE_MS);
}

function showProgress() {
  clearTimeout(grace);
  grace = null;
  showState();
  if (pencilled && listing) draw();
}

function emptyNotice() {
  if (listing.positive + listing.negative + listing.unlabelled === 0) return NOTICES.noItems(view.collection);
  return view.order === "suspect" ? NOTICES.noSuspects() : NOTICES.allLabelled();
}

const offerUndo = () => patch(byId("undo"), { disabled: !lastStep(view.collection, view.label) });

function draw() {
  pencilled = false;
  const { cards, total } = listing;
  showCards(view.collection, cards, view.order === "input");
  showNotice(cards.length ? null : emptyNotice());
  for (const mark of ["positive", "negative", "unlabelled"]) byId(`${mark}-count`).textContent = format.count(listing[mark]);
  offerUndo();
  patch(byId("hint"), { textContent: cards.length ? HINTS[view.order] : "" });
  const first = (view.page - 1) * PAGE_SIZE;
  byId("range").textContent = `${format.count(first + 1)}–${format.count(first + cards.length)} of ${format.count(total)}`;
  patch(byId("page"), { max: String(pageCount()), value: String(view.page) });
  byId("previous").disabled = view.page === 1;
  byId("next").disabled = view.page >= pageCount();
  byId("pager").hidden = pageCount() === 1;
}

function supersede() {
  fetching.abort();
  fetching = new AbortController();
  return fetching.signal;
}

/** Empty the grid, so that no click can land on what another label showed. */
export function blank(notice = null) {
  listing = null;
  supersede();
  setState("ready");
  showCards(view.collection, []);
  showNotice(notice);
  byId("hint").textContent = "";
  for (const count of byId("counts").querySelectorAll("b")) count.textContent = "–";
  byId("pager").hidden = byId("undo").disabled = true;
}

export function browsing() {
  const { label, order, page, hide } = view;
  return { label, order, offset: (page - 1) * PAGE_SIZE, limit: PAGE_SIZE, hide_labelled: hide };
}

const fetchListing = (signal) => read(view.collection, "browse", browsing(), signal);

export const update = () => updateFrom(null);

/** `coming` may resolve to the listing, which then need not be fetched. */
export async function updateFrom(coming) {
  const [signal, editsBefore] = [supersede(), edits];
  setState("updating");
  const answer = (await coming?.catch(() => null)) ?? (await fetchListing(signal).catch((error) => error));
  if (signal.aborted) return;
  if (edits !== editsBefore) return update(); // it lacks a verdict that is already on screen
  if (answer instanceof Error) {
    if (answer.status === 422) toast(`Not saved. ${answer.message}`);
    blank(NOTICES.failed(answer));
    return setState("failed");
  }
  listing = answer;
  if (view.page > pageCount()) return go({ page: pageCount() }, { replace: true });
  draw();
  setState("ready");
}

const gist = ({ cards, ...counts }) =>
  JSON.stringify([counts, cards.map((card) => [card.id, markOf(card.verdict), card.score.toFixed(2)])]);

/** Tiles never move unasked, since a click could land on the wrong one: newer results only light up Update. */
export async function keepUp(marks) {
  if (state === "updating" || (listing && marks === checkedAt)) return;
  checkedAt = marks;
  if (!listing?.cards.length) return update();
  findPictures();
  if (state === "stale") return;
  const { signal } = fetching;
  const latest = await fetchListing(signal).catch(() => null);
  if (!latest) checkedAt = null; // so that the next poll looks again
  else if (!signal.aborted && gist(latest) !== gist(listing)) setState("stale");
}

/** Note verdicts before the service has them. `changes` maps an id to its card's new `verdict` and `rival`. */
export function pencilIn(changes) {
  edits += 1;
  if (!listing) return;
  for (const card of listing.cards.filter(({ id }) => changes.has(id))) {
    listing[markOf(card.verdict)] -= 1;
    Object.assign(card, changes.get(card.id));
    listing[markOf(card.verdict)] += 1;
  }
  pencilled = true;
  offerUndo();
}
