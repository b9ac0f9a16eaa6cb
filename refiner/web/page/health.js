// The health strip: whether the service is keeping up, and whether it is helping.

import { get } from "./api.js";
import { openDrawer, reported } from "./dialogs.js";
import { byId, element, fact, fill, named } from "./dom.js";
import * as format from "./format.js";
import { view } from "./view.js";

const REJECTIONS_SHOWN = 50;

const showRejected = reported(async () => {
  const { rejected } = await get(view.collection, "rejected", { limit: REJECTIONS_SHOWN });
  const entry = ({ position, reason, event }) => element("li", {},
    element("small", {}, `${format.moment(Number.parseInt(position, 10))} · ${position}`),
    element("p", {}, named(reason)),
    event && element("code", {}, event.slice(0, 300)));
  openDrawer(["Rejected events"],
    element("p", { className: "muted" }, "Newest first. None of these changed anything."),
    element("ul", { className: "rejections" }, ...rejected.map(entry)));
});

function rejections(count) {
  if (!count) return fact("Rejected", "0");
  return fact("Rejected", element("button", { type: "button", onclick: showRejected }, format.counted(count, "event")), "bad");
}

function quality(measured) {
  const term = "Error, input → refined";
  if (!measured) return fact(term, "needs verdicts", "muted");
  const { input_error, refined_error, verdicts } = measured;
  const figures = element("span", { title: "Brier scores on recent verdicts, each taken before it was applied. Lower is better." },
    `${input_error.toFixed(3)} → ${refined_error.toFixed(3)} `, element("small", {}, `on ${format.counted(verdicts, "verdict")}`));
  return fact(term, figures, refined_error <= input_error ? "good" : "caution");
}

function trouble(status) {
  const problem = status.problem ?? status.lost ?? status.image_problem;
  if (problem) return format.sentence(problem);
  if (status.backlog && !status.owner) return "No worker holds this collection yet, so new events are waiting.";
  return status.accepting ? null : "The service is catching up, and asks producers to wait.";
}

export function warn(message) {
  byId("warning").hidden = !message;
  fill(byId("warning"), message ? [new Text(message)] : []);
}

export function showHealth(status) {
  warn(status && trouble(status));
  fill(byId("health"), !status ? [] : [
    fact("Items", format.count(status.items)),
    status.without_vector && fact("Without vector", format.count(status.without_vector), "caution"),
    fact("Backlog", format.count(status.backlog), status.accepting ? "" : "caution"),
    status.images_waiting && fact("Images to embed", format.count(status.images_waiting)),
    fact("Freshness", status.latency === null ? "–" : format.duration(status.latency)),
    rejections(status.rejected),
    quality(status.summary?.quality),
    status.durable === false && fact("Redis", element("span", { title: status.durability }, "not durable"), "caution"),
  ].filter(Boolean));
}
