// The tiles, and the one among them that the keyboard acts on.

import { byId, patch } from "./dom.js";
import * as format from "./format.js";
import { forgetAbsences, showPicture } from "./pictures.js";
import { author, markOf } from "./verdicts.js";

const grid = byId("grid");
let tiles = new Map(); // id → tile; kept across updates, so that pictures do not flicker
let shownCollection = null;
let cards = [];
let cursor = 0;

function newTile(id) {
  const tile = byId("tile").content.firstElementChild.cloneNode(true);
  tile.dataset.id = id;
  tile.querySelector(".marks").ariaLabel = `Verdict on ${id}`;
  Object.assign(tile.querySelector(".why"), { title: id, ariaLabel: `Explain ${id}` });
  for (const button of tile.querySelectorAll("button")) button.tabIndex = -1;
  return tile;
}

function movement(card) {
  if (card.input_place === null) {
    return { textContent: card.reached ? "new" : "", className: "move muted", title: "No source spoke of this item" };
  }
  const gain = card.input_place - card.place;
  const title = `Place ${format.count(card.input_place)} in the input, ${format.count(card.place)} refined`;
  if (gain === 0) return { textContent: "–", className: "move muted", title };
  const [arrow, tone] = gain > 0 ? ["↑", "good"] : ["↓", "bad"];
  return { textContent: arrow + format.short(Math.abs(gain)), className: `move ${tone}`, title };
}

function byline({ verdict, rival }) {
  if (verdict) return verdict.by === author() ? "" : (verdict.by ?? "no author");
  return rival ? `marked ${rival.label}` : "";
}

function paint(tile, card, byInput) {
  const [why, { children: [place, score, move] }, marks] = tile.children;
  const mark = markOf(card.verdict);
  const known = card.reached || card.verdict;
  const rank = byInput ? card.input_place : known && card.place;
  const given = card.input_score === null ? "" : `; the input gave ${format.score(card.input_score)}`;
  patch(tile.dataset, { verdict: mark });
  showPicture(why.firstChild, shownCollection, card.id);
  patch(why.lastChild, { textContent: byline(card) });
  patch(place, { textContent: rank ? `#${format.short(rank)}` : "" });
  patch(score, known
    ? { textContent: format.score(card.score), className: "score", title: `Refined score${given}` }
    : { textContent: "unknown", className: "score muted", title: "No evidence reaches this item yet" });
  patch(move, movement(card));
  for (const button of marks.children) patch(button, { ariaPressed: String(button.dataset.mark === mark) });
}

/** Tiles that are already in order stay where they are, which spares the browser styling them again. */
function arrange() {
  for (const tile of [...grid.children]) if (tiles.get(tile.dataset.id) !== tile) tile.remove();
  [...tiles.values()].forEach((tile, at) => tile === grid.children[at] || grid.insertBefore(tile, grid.children[at] ?? null));
}

export function showCards(collection, shown, byInput) {
  const focused = grid.contains(document.activeElement);
  const reusable = collection === shownCollection ? tiles : new Map();
  [shownCollection, cards] = [collection, shown];
  tiles = new Map(cards.map(({ id }) => [id, reusable.get(id) ?? newTile(id)]));
  for (const card of cards) paint(tiles.get(card.id), card, byInput);
  arrange();
  point(cursor);
  if (focused && !grid.children[cursor]?.contains(document.activeElement)) focusCursor({ preventScroll: true });
}

/** Only the cursor's tile is in the tab order, so that Tab leaves the grid at once. */
export function point(at) {
  cursor = Math.max(0, Math.min(at, cards.length - 1));
  for (const button of grid.querySelectorAll("[tabindex='0']")) button.tabIndex = -1;
  for (const button of grid.children[cursor]?.querySelectorAll("button") ?? []) button.tabIndex = 0;
}

const focusCursor = (options) => grid.children[cursor]?.querySelector(".why").focus(options);

/** The first key only shows where the cursor is, so that nothing unseen is ever marked. */
export function cardAtCursor() {
  if (grid.contains(document.activeElement)) return cards[cursor];
  focusCursor();
  return null;
}

export function moveCursor(across, down) {
  if (!cardAtCursor()) return;
  const columns = getComputedStyle(grid).gridTemplateColumns.split(" ").length;
  point(cursor + across + down * columns);
  focusCursor({ preventScroll: true });
  grid.children[cursor].scrollIntoView({ block: "nearest" });
}

export const cursorAt = () => cursor;

export function skipLabelled(from) {
  const next = cards.findIndex((card, at) => at >= from && !card.verdict);
  if (next >= 0 && grid.contains(document.activeElement)) moveCursor(next - cursor, 0);
}

/** Pictures can come after their items' scores. */
export function findPictures() {
  forgetAbsences();
  for (const [id, tile] of tiles) showPicture(tile.querySelector(".picture"), shownCollection, id);
}

export function onTileClick({ mark, explain }) {
  const indexOf = (event) => [...grid.children].indexOf(event.target.closest(".tile"));
  grid.addEventListener("focusin", (event) => point(indexOf(event)));
  grid.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    const card = cards[indexOf(event)];
    if (button?.dataset.mark && event.detail > 1) return; // a double click's second half may land on another item
    if (button?.dataset.mark) mark(card, button.dataset.mark);
    else if (button) explain(card);
  });
}
