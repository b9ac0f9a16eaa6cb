// Thumbnails, fetched a screenful at a time. An item without one shows its id.

import { post } from "./api.js";
import { element, named } from "./dom.js";

const KEPT = 2000;
const FRESH_MS = 60_000; // an image can be replaced, or arrive after its scores
const known = new Map(); // collection/id → { at, source }
let wanted = [];

function draw(frame, id, source) {
  frame.replaceChildren(source ? element("img", { src: source, alt: id }) : named(id));
}

async function fetchWanted() {
  const batches = Map.groupBy(wanted, (want) => want.collection);
  wanted = [];
  for (const [collection, batch] of batches) {
    const reply = await post(collection, "thumbnails", { ids: batch.map((want) => want.id) }).catch(() => null);
    batch.forEach(({ id, key, frame }, at) => {
      const source = reply?.thumbnails[at];
      if (reply) remember(key, source);
      draw(frame, id, source);
    });
  }
}

function remember(key, source) {
  known.delete(key);
  known.set(key, { at: Date.now(), source });
  if (known.size > KEPT) known.delete(known.keys().next().value);
}

export function picture(collection, id) {
  const frame = element("span", { className: "picture" });
  const key = `${collection}/${id}`;
  const kept = known.get(key);
  if (kept) draw(frame, id, kept.source);
  if (!kept || Date.now() - kept.at > FRESH_MS) {
    if (wanted.push({ collection, id, key, frame }) === 1) queueMicrotask(fetchWanted);
  }
  return frame;
}
