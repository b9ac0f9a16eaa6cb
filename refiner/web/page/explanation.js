// Why an item has its score: what each source said, and what its neighbours score.

import { openDrawer, reported } from "./dialogs.js";
import { element, fact, named } from "./dom.js";
import * as format from "./format.js";
import { picture } from "./pictures.js";
import { markOf, read } from "./verdicts.js";

const note = (text) => element("p", { className: "muted" }, text);
const row = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));

function subject(collection, { id, score, reached, input_score, verdict }) {
  const given = verdict && element("span", {},
    element("b", { className: markOf(verdict) }, markOf(verdict)),
    verdict.by && " by ", verdict.by && named(verdict.by),
    element("br"), element("small", {}, format.moment(verdict.at)));
  return element("div", { className: "subject" }, picture(collection, id), element("dl", {},
    fact(reached ? "Refined score" : "Refined score (no evidence reaches it)", format.score(score), "headline"),
    fact("From its own sources alone", input_score === null ? "none" : format.score(input_score)),
    fact("Verdict", given ?? "none")));
}

function sources(said) {
  if (!said.length) return note("No source has spoken of this item for this label.");
  const word = ({ score, place }) => (place === null ? `${Number(score.toPrecision(4))}` : `place ${format.count(place)}`);
  const trust = ({ reliability }) => (reliability === null ? "not known yet" : format.percent(reliability));
  return element("table", {},
    element("thead", {}, row("th", "Source", "Said", "Reliability")),
    element("tbody", {}, ...said.map((one) => row("td", named(one.source), word(one), trust(one)))));
}

function neighbour(collection, label, { id, score, share, views, verdict }) {
  const [sign, className] = verdict === null ? ["", ""] : verdict ? ["✓ ", "positive"] : ["✗ ", "negative"];
  const title = `${id}\n${format.percent(share)} of the weight, in ${views.join(", ")}`;
  return element("li", {}, element("button", { type: "button", title, onclick: () => explain(collection, label, { id }) },
    picture(collection, id),
    element("span", { className: "figures" },
      element("b", { className }, sign + format.score(score)),
      element("span", { className: "muted" }, format.percent(share)))));
}

export const explain = reported(async (collection, label, { id, reached = true }) => {
  const why = await read(collection, "explain", { id, label }).catch((error) => {
    throw error.status === 404 && !reached ? new Error("Nothing to explain yet: give this label its first verdict.") : error;
  });
  openDrawer([named(id), " as ", named(label)],
    subject(collection, why),
    element("h3", {}, "What each source said"),
    sources(why.said),
    element("h3", {}, "Nearest neighbours ", element("small", {}, "score and share of the weight")),
    why.neighbours.length
      ? element("ul", { className: "neighbours" }, ...why.neighbours.map((one) => neighbour(collection, label, one)))
      : note("None: this item has no vector yet, so its score rests on its own evidence."));
});
