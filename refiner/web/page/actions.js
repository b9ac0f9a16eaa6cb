// What the reviewer's buttons and keys do.

import { download } from "./api.js";
import { ask, reported, toast } from "./dialogs.js";
import { byId } from "./dom.js";
import * as format from "./format.js";
import { cardAtCursor, cursorAt, skipLabelled } from "./grid.js";
import { browsing, pageCount, pencilIn, setState, update, updateFrom } from "./listing.js";
import * as verdicts from "./verdicts.js";
import { go, view } from "./view.js";

let burst = null; // of marking keys that the grid has not caught up with: where it began, and where it left the cursor

function notSaved(error) {
  toast(`Not saved. ${error.message}`);
  update();
}

/** Verdicts are saved at once in either mode; "update on request" only holds the grid still. */
const refresh = (coming) => (byId("instant").checked ? updateFrom(coming) : setState("stale"));

/** Resolves when the grid has caught up. */
export async function mark(card, wanted) {
  const by = verdicts.author();
  const foreign = card.verdict && card.verdict.by !== by;
  if (wanted === verdicts.markOf(card.verdict)) return;
  if (wanted === "unlabelled" && foreign) {
    return toast(`That verdict is by ${card.verdict.by ?? "someone else"}. You can overrule it, but not clear it.`);
  }
  const { collection, label } = view;
  const positive = wanted === "positive";
  const replaced = [card.verdict, positive && card.rival].filter(Boolean);
  const next = byId("instant").checked ? browsing() : undefined;
  const { step, saving } = verdicts.give(collection, label, [card.id], wanted, replaced, next);
  const verdict = wanted === "unlabelled" ? null : { id: card.id, label, by, positive };
  pencilIn(new Map([[card.id, { verdict, rival: positive ? null : card.rival }]]));
  const shown = refresh(saving);
  verdicts.insist(step, Promise.all([saving, shown])).then((overruled) => overruled && refresh()).catch(notSaved);
  await shown;
}

/** The cursor moves on at once, or a quick second key would overwrite the first. */
export async function markAtCursor(wanted) {
  const card = cardAtCursor();
  if (!card) return;
  const from = burst?.to === cursorAt() ? burst.from : cursorAt();
  const shown = mark(card, wanted);
  skipLabelled(cursorAt());
  const own = (burst = { from, to: cursorAt() });
  await shown;
  if (burst !== own) return;
  burst = null;
  if (byId("instant").checked && cursorAt() === own.to) skipLabelled(from); // new items have moved up into the gaps
}

export function undo() {
  const step = verdicts.lastStep(view.collection, view.label);
  verdicts.undo(step).catch(notSaved);
  const changes = new Map(step.ids.map((id) => [id, { verdict: null }]));
  for (const verdict of step.replaced) changes.get(verdict.id)[verdict.label === step.label ? "verdict" : "rival"] = verdict;
  pencilIn(changes);
  refresh();
}

export const clearMine = reported(async () => {
  const { collection, label } = view;
  const own = (await verdicts.read(collection, "verdicts", { label, by: verdicts.author() })).verdicts;
  if (!own.length) return toast(`${verdicts.author()} has no verdicts on this label.`);
  byId("clear-question").textContent =
    `This clears ${format.counted(own.length, "verdict")} by ${verdicts.author()} on this label. Other people's stay, and you can undo it.`;
  if (!(await ask("clear-dialog"))) return;
  await verdicts.give(collection, label, own.map(({ id }) => id), "unlabelled", own).saving;
  await update();
});

export async function startLabel() {
  const form = await ask("label-dialog");
  if (form) go({ label: form.get("label").trim(), order: "refined" });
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
