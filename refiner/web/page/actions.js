// What the reviewer's buttons and keys do.

import { download } from "./api.js";
import { ask, reported, toast } from "./dialogs.js";
import { byId } from "./dom.js";
import * as format from "./format.js";
import { cardAtCursor, skipLabelled } from "./grid.js";
import { pageCount, pencilIn, setState, update } from "./listing.js";
import * as verdicts from "./verdicts.js";
import { go, view } from "./view.js";

/** Verdicts are saved at once in either mode; "update on request" only holds the grid still. */
function follow(saving) {
  saving.catch((error) => {
    toast(`Not saved. ${error.message}`);
    update();
  });
  return byId("instant").checked ? update() : setState("stale");
}

export async function mark(card, wanted) {
  const by = verdicts.author();
  const foreign = card.verdict && card.verdict.by !== by;
  if (wanted === verdicts.markOf(card.verdict)) return;
  if (wanted === "unlabelled" && foreign) {
    return toast(`That verdict is by ${card.verdict.by ?? "someone else"}. You can overrule it, but not clear it.`);
  }
  const { collection, label } = view;
  const replaced = [card.verdict, wanted === "positive" && card.rival].filter(Boolean);
  const saving = verdicts.give(collection, label, [card.id], wanted, replaced);
  const verdict = wanted === "unlabelled" ? null : { id: card.id, label, by, positive: wanted === "positive" };
  pencilIn(new Map([[card.id, verdict]]));
  await follow(saving);
}

export async function markAtCursor(wanted) {
  const card = cardAtCursor();
  if (!card) return;
  await mark(card, wanted);
  skipLabelled();
}

export function undo() {
  const step = verdicts.lastStep(view.collection, view.label);
  if (!step) return;
  const saving = verdicts.undo(step);
  const restored = step.replaced.filter(({ label }) => label === step.label).map((verdict) => [verdict.id, verdict]);
  pencilIn(new Map([...step.ids.map((id) => [id, null]), ...restored]));
  follow(saving);
}

export const clearMine = reported(async () => {
  const { collection, label } = view;
  const own = (await verdicts.read(collection, "verdicts", { label, by: verdicts.author() })).verdicts;
  if (!own.length) return toast(`${verdicts.author()} has no verdicts on this label.`);
  byId("clear-question").textContent =
    `This clears ${format.counted(own.length, "verdict")} by ${verdicts.author()} on this label. Other people's stay, and you can undo it.`;
  if (!(await ask("clear-dialog"))) return;
  await verdicts.give(collection, label, own.map(({ id }) => id), "unlabelled", own);
  await update();
});

export async function startLabel() {
  const form = await ask("label-dialog");
  if (form) go({ label: form.get("label"), order: "refined" });
}

export const exportCollection = reported(async () => {
  const { collection } = view;
  const what = (await ask("export-dialog"))?.get("what");
  if (!what) return;
  const after = await verdicts.sent(collection);
  if (what === "verdicts") await download(collection, "verdicts.csv", { after }, `${collection}-verdicts.csv`);
  else await download(collection, "export", { format: what, after }, `${collection}.${what}`);
});

export function turnPage(by) {
  const page = view.page + by;
  if (page >= 1 && page <= pageCount()) go({ page });
}
