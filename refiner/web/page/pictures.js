// Thumbnails, fetched a screenful at a time. An item without one shows its id.

import { post } from "./api.js";
import { element, named } from "./dom.js";

const KEPT = 2000;
const PICTURE_MS = 60_000; // an image can be replaced
const known = new Map(); // collection/id → { at, source }
let wanted = [];

function draw(frame, id, source) {
  if (frame.firstChild && frame.firstChild.getAttribute("src") === source) return;
  frame.replaceChildren(source ? element("img", { src: source, alt: id }) : named(id));
}

async function fetchWanted() {
  const batches = Map.groupBy(wanted, (want) => want.collection);
  wanted = [];
  for (const [collection, batch] of batches) {
    const reply = await post(collection, "thumbnails", { ids: batch.map((want) => want.id) }).catch(() => null);
    batch.forEach(({ id, key, frame }, at) => {
      if (reply) remember(key, reply.thumbnails[at]);
      draw(frame, id, known.get(key)?.source ?? null);
    });
  }
}

function remember(key, source) {
  known.delete(key);
  known.set(key, { at: Date.now(), source });
  if (known.size > KEPT) known.delete(known.keys().next().value);
}

export function forgetAbsences() {
  for (const [key, { source }] of known) if (!source) known.delete(key);
}

/** Draw what is known at once, and ask again if that is old. */
export function showPicture(frame, collection, id) {
  const key = `${collection}/${id}`;
  const kept = known.get(key);
  if (kept) draw(frame, id, kept.source);
  if (kept && Date.now() - kept.at < PICTURE_MS) return frame;
  if (wanted.push({ collection, id, key, frame }) === 1) setTimeout(fetchWanted);
  return frame;
}

export const picture = (collection, id) => showPicture(element("span", { className: "picture" }), collection, id);
