// The tiles, and the one among them that the keyboard acts on.

import { byId, element, named } from "./dom.js";
import * as format from "./format.js";
import { picture } from "./pictures.js";
import { author, markOf } from "./verdicts.js";

const grid = byId("grid");
let tiles = new Map(); // id → tile; kept across updates, so that pictures do not flicker
let shownCollection = null;
let cards = [];
let cursor = 0;

function newTile(collection, id) {
  const tile = byId("tile").content.firstElementChild.cloneNode(true);
  tile.dataset.id = id;
  tile.querySelector(".marks").ariaLabel = `Verdict on ${id}`;
  const why = Object.assign(tile.querySelector(".why"), { title: id, ariaLabel: `Explain ${id}` });
  why.append(picture(collection, id), element("span", { className: "byline" }));
  for (const button of tile.querySelectorAll("button")) button.tabIndex = -1;
  return tile;
}

function movement(card) {
  if (card.input_place === null) return { textContent: "", title: "" };
  const gain = card.input_place - card.place;
  const title = `Place ${format.count(card.input_place)} in the input, ${format.count(card.place)} refined`;
  if (gain === 0) return { textContent: "–", className: "move muted", title };
  const [arrow, tone] = gain > 0 ? ["↑", "good"] : ["↓", "bad"];
  return { textContent: arrow + format.short(Math.abs(gain)), className: `move ${tone}`, title };
}

function paint(tile, card, byInput) {
  const mark = markOf(card.verdict);
  tile.dataset.verdict = mark;
  tile.querySelector(".place").textContent = `#${format.short((byInput && card.input_place) || card.place)}`;
  Object.assign(tile.querySelector(".score"), card.reached || card.verdict
    ? { textContent: format.score(card.score), className: "score", title: "Refined score" }
    : { textContent: "unknown", className: "score muted", title: "No evidence reaches this item yet" });
  Object.assign(tile.querySelector(".move"), movement(card));
  const byline = tile.querySelector(".byline");
  byline.hidden = card.verdict ? card.verdict.by === author() : !card.rival;
  if (card.verdict) byline.replaceChildren(named(card.verdict.by ?? "no author"));
  else if (card.rival) byline.replaceChildren("marked ", named(card.rival.label));
  for (const button of tile.querySelectorAll("[data-mark]")) button.ariaPressed = button.dataset.mark === mark;
}

export function showCards(collection, shown, byInput) {
  const focused = grid.contains(document.activeElement);
  const reusable = collection === shownCollection ? tiles : new Map();
  [shownCollection, cards] = [collection, shown];
  tiles = new Map(cards.map(({ id }) => [id, reusable.get(id) ?? newTile(collection, id)]));
  for (const card of cards) paint(tiles.get(card.id), card, byInput);
  const ordered = [...tiles.values()];
  const moved = ordered.length !== grid.children.length || ordered.some((tile, at) => tile !== grid.children[at]);
  if (moved) grid.replaceChildren(...ordered);
  point(cursor);
  if (focused && !grid.contains(document.activeElement)) focusCursor({ preventScroll: true });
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

export function skipLabelled() {
  const next = cards.findIndex((card, at) => at >= cursor && !card.verdict);
  if (next >= 0 && grid.contains(document.activeElement)) moveCursor(next - cursor, 0);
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
