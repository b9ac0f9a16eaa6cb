// Giving verdicts and taking them back. Events go out one at a time, in the order of the clicks.

import { get, post } from "./api.js";

const AUTHOR = "refiner-author";
const RETRY_MS = 2000;
const positions = new Map(); // collection → the position of our latest event
const steps = []; // latest last
let outgoing = Promise.resolve();
let checking = Promise.resolve(); // one at a time too, since a browser has few connections
let unsent = 0;
let unconfirmed = 0; // sent, but perhaps kept out, and then lost unless `insist` gets to finish

addEventListener("beforeunload", (event) => (unsent || unconfirmed) && event.preventDefault());

/** Reviewers who give no name still need different ones, or they could clear each other's verdicts. */
export function author() {
  if (!localStorage.getItem(AUTHOR)) setAuthor("");
  return localStorage.getItem(AUTHOR);
}

export function setAuthor(name) {
  localStorage.setItem(AUTHOR, name.trim() || `reviewer-${Math.random().toString(36).slice(2, 7)}`);
}

export const markOf = (verdict) => (verdict ? (verdict.positive ? "positive" : "negative") : "unlabelled");

function inTurn(work) {
  unsent += 1;
  const done = outgoing.then(work).finally(() => (unsent -= 1));
  outgoing = done.catch(() => {});
  return done;
}

/** With `browsing`, the answer may bring that page of items too, which saves a round trip. */
async function send(collection, event, browsing) {
  const answer = await post(collection, browsing ? "browse" : "events", { type: "verdicts", ...event }, browsing);
  positions.set(collection, answer.position);
  return answer;
}

/** The position to wait for, so that an answer shows every verdict given so far. */
export const sent = (collection) => outgoing.then(() => positions.get(collection));

async function readAfter(after, collection, path, query, signal) {
  try {
    return await get(collection, path, { ...query, after }, signal);
  } catch (error) {
    // A rejected event, or one of a collection since dropped, would otherwise fail every later read.
    if ([400, 422].includes(error.status) && positions.get(collection) === after) positions.delete(collection);
    throw error;
  }
}

export const read = async (collection, ...request) => readAfter(await sent(collection), collection, ...request);

const standing = async (collection, query) =>
  (await readAfter(positions.get(collection), collection, "verdicts", query)).verdicts;

/**
 * Give `ids` a mark. `replaced` lists the verdicts that the page knows it to displace, which undo puts back.
 * `saving` may resolve to the page of items that `browsing` asks for.
 */
export function give(collection, label, ids, mark, replaced, browsing) {
  const step = { collection, label, ids, mark, replaced, by: author(), undone: false };
  steps.push(step);
  const saving = stepInTurn(step, async () => {
    if (replaced.some((verdict) => verdict.by !== step.by)) return overrule(step, await atRisk(step));
    // The grid may be old, and a verdict that it does not show would be lost to undo. `insist` deals with those.
    const field = mark === "unlabelled" ? "clear" : mark;
    const event = { label, by: step.by, [field]: ids, own_only: true };
    const { position, listing } = await send(collection, event, unsent === 1 ? browsing : undefined);
    step.position = position;
    return listing;
  });
  return { step, saving };
}

/** A step that could not be saved has nothing to undo. */
const stepInTurn = (step, work) => inTurn(work).catch((error) => {
  steps.splice(steps.indexOf(step), 1);
  throw error;
});

/** The item's verdict on this label and, since a positive displaces its rivals, its other positives. */
async function atRisk({ collection, label, ids: [id], mark }) {
  const verdicts = await standing(collection, { id, label: mark === "positive" ? null : label });
  return verdicts.filter((verdict) => verdict.label === label || verdict.positive);
}

async function overrule(step, before) {
  const { collection, label, ids, mark, by } = step;
  await send(collection, { label, by, [mark]: ids });
  step.replaced = before; // if the read below fails, undo only renews the verdicts that were no rivals
  if (before.every((verdict) => verdict.label === label)) return;
  const kept = (await atRisk(step).catch(() => [])).map((verdict) => verdict.label);
  step.replaced = before.filter((verdict) => verdict.label === label || !kept.includes(verdict.label));
}

/** Waits out a service that is away. A refusal, such as of an item since deleted, leaves nothing to insist on. */
async function wasKeptOut({ collection, label, ids: [id], mark, by, position }) {
  for (;;) {
    try {
      const { verdict } = await get(collection, "explain", { id, label, after: position });
      return verdict?.by !== by || markOf(verdict) !== mark;
    } catch (error) {
      if ([400, 404, 422].includes(error.status)) return false;
      await new Promise((later) => setTimeout(later, RETRY_MS));
    }
  }
}

/** Once `ready`, overrule a verdict that the grid did not show, if it kept ours out. Resolves to whether it did. */
export function insist(step, ready) {
  unconfirmed += 1;
  return ready.then(() => overruleUnseen(step)).finally(() => (unconfirmed -= 1));
}

async function overruleUnseen(step) {
  const { collection, label, ids: [id], mark, by, position } = step;
  if (!position || mark === "unlabelled" || !(await (checking = checking.then(() => wasKeptOut(step))))) return false;
  return stepInTurn(step, async () => {
    if (lastStep(collection, label, id) !== step) return false;
    const before = await atRisk(step);
    const overtaken = before.some(({ at }) => at > Number.parseInt(position, 10));
    if (overtaken || before.every((verdict) => verdict.by === by)) return false;
    await overrule(step, before);
    return true;
  });
}

/** Undo never reaches a label that is not on screen. */
export const lastStep = (collection, label, id) => steps.findLast((step) =>
  !step.undone && step.collection === collection && step.label === label && (!id || step.ids.includes(id)));

/** An undo that fails half way goes on from there when it is asked for again. */
export function undo(step) {
  step.undone = true;
  return inTurn(async () => {
    step.reversal ??= await reversalOf(step);
    for (; step.reversal.length; step.reversal.shift()) await send(step.collection, step.reversal[0]);
  }).catch((error) => {
    step.undone = false;
    throw error;
  });
}

async function reversalOf({ collection, label, ids, mark, replaced, by }) {
  // If ours no longer stands, someone has spoken since, and their word must not give way to an older one.
  const overruled = replaced.some((verdict) => verdict.by !== by);
  if (overruled && !(await standing(collection, { id: ids[0], label, by })).length) return [];
  const events = mark === "unlabelled" ? [] : [{ label, by, clear: ids }];
  for (const alike of Map.groupBy(replaced, (verdict) => JSON.stringify([verdict.label, verdict.by])).values()) {
    const marked = (wanted) => alike.filter((verdict) => markOf(verdict) === wanted).map((verdict) => verdict.id);
    events.push({ label: alike[0].label, by: alike[0].by, positive: marked("positive"), negative: marked("negative") });
  }
  return events.map((event) => ({ ...event, own_only: true }));
}
