// Giving verdicts and taking them back. Events go out one at a time, in the order of the clicks.

import { get, post } from "./api.js";

const AUTHOR = "refiner-author";
const positions = new Map(); // collection → the position of our latest event
const steps = []; // what can be undone, latest last
let outgoing = Promise.resolve();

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
  const done = outgoing.then(work);
  outgoing = done.catch(() => {});
  return done;
}

async function send(collection, event) {
  positions.set(collection, (await post(collection, "events", { type: "verdicts", ...event })).position);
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

/** Give `ids` a mark. `replaced` lists the verdicts that this displaces, which undo puts back. */
export function give(collection, label, ids, mark, replaced) {
  const step = { collection, label, ids, mark, replaced, by: author() };
  const change = mark === "unlabelled" ? { clear: ids, own_only: true } : { [mark]: ids };
  steps.push(step);
  return inTurn(() => send(collection, { label, by: step.by, ...change })).catch((error) => {
    if (steps.includes(step)) steps.splice(steps.indexOf(step), 1);
    throw error;
  });
}

/** Undo never reaches a label that is not on screen. */
export const lastStep = (collection, label) =>
  steps.findLast((step) => step.collection === collection && step.label === label);

export function undo(step) {
  steps.splice(steps.indexOf(step), 1);
  return inTurn(() => reverse(step)).catch((error) => {
    steps.push(step);
    throw error;
  });
}

async function reverse({ collection, label, ids, mark, replaced, by }) {
  if (replaced.some((verdict) => verdict.by !== by)) {
    // If ours no longer stands, someone has spoken since, and their word must not give way to an older one.
    const { verdicts } = await readAfter(positions.get(collection), collection, "verdicts", { label, by });
    if (!verdicts.some((verdict) => ids.includes(verdict.id))) return;
  }
  if (mark !== "unlabelled") await send(collection, { label, by, clear: ids, own_only: true });
  for (const alike of Map.groupBy(replaced, (verdict) => JSON.stringify([verdict.label, verdict.by])).values()) {
    const marked = (wanted) => alike.filter((verdict) => markOf(verdict) === wanted).map((verdict) => verdict.id);
    const restored = { positive: marked("positive"), negative: marked("negative") };
    await send(collection, { label: alike[0].label, by: alike[0].by, ...restored, own_only: true });
  }
}
