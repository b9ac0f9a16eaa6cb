// The sources panel: how far each is trusted now, why, and how that has moved.

import { byId, element, fill, named, shape } from "./dom.js";
import * as format from "./format.js";

const SHOWN = 100;

const tone = ({ reliability, muted }) => {
  if (muted) return "muted";
  return reliability >= 0.5 ? "good" : reliability >= 0.2 ? "caution" : "bad";
};

/** Estimates come in bursts, so they are spaced evenly and the tooltip gives their span of time. */
function trend(source, history) {
  const past = history.filter((entry) => Object.hasOwn(entry.reliability, source.name));
  const values = [...past.map((entry) => entry.reliability[source.name]), source.reliability];
  if (values.length === 1) values.push(source.reliability);
  const points = values.map((value, at) => `${at / (values.length - 1)},${1 - value}`).join(" ");
  const since = past.length ? ` on ${format.moment(past[0].at)}` : "";
  const words = `From ${format.percent(values[0])}${since} to ${format.percent(source.reliability)} now`;
  return shape("svg", { class: `trend ${tone(source)}`, viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img" },
    shape("title", {}, words), shape("polygon", { points: `0,1 ${points} 1,1` }), shape("polyline", { points }));
}

function entry(source, history, label) {
  const here = Object.hasOwn(source.labels, label) && ` On this label: ${format.percent(source.labels[label])}.`;
  return element("li", {},
    element("span", {}, element("b", {}, named(source.name)), " ", element("small", {}, source.kind)),
    element("b", { className: tone(source) }, source.muted ? "muted" : format.percent(source.reliability)),
    trend(source, history),
    element("p", {}, format.sentence(source.reason), here));
}

export function showSources(sources, history, label) {
  const ranked = sources.toSorted((one, other) => other.reliability - one.reliability);
  const hidden = Math.max(0, ranked.length - SHOWN);
  ranked.splice(SHOWN / 2, hidden); // the best and the worst are the ones to know about
  const entries = ranked.map((source) => entry(source, history, label));
  const remark = (text) => element("li", {}, element("p", {}, text));
  if (hidden) entries.splice(SHOWN / 2, 0, remark(`${format.count(hidden)} more in between: see refiner sources.`));
  if (!entries.length) entries.push(remark("No source has sent scores or rankings yet. Verdicts alone work too."));
  fill(byId("sources"), entries);
}
