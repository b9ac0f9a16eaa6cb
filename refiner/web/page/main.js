// Wiring: controls and keys to actions, and the view to what is on screen.

import * as actions from "./actions.js";
import { ask } from "./dialogs.js";
import { byId } from "./dom.js";
import { explain } from "./explanation.js";
import { moveCursor, onTileClick, point } from "./grid.js";
import { bindKeys } from "./keys.js";
import { blank, update } from "./listing.js";
import { poll } from "./polling.js";
import { author, setAuthor } from "./verdicts.js";
import { go, onViewChange, view } from "./view.js";

const isBestFirst = (order) => order === "refined" || order === "input";
const press = (id) => () => byId(id).click();

function showView(before = {}) {
  const { collection, label, order, hide } = view;
  document.title = [label, collection, "refiner"].filter(Boolean).join(" · ");
  for (const tab of byId("queues").children) tab.ariaPressed = tab.value === (isBestFirst(order) ? "refined" : order);
  for (const tab of byId("orders").children) tab.ariaPressed = tab.value === order;
  byId("orders").hidden = !isBestFirst(order);
  byId("hide-labelled").checked = hide;
  if (collection !== before.collection || label !== before.label) {
    blank();
    poll();
  }
  if (collection !== null && label !== null) update();
  point(0);
  scrollTo(0, 0);
}

for (const tab of document.querySelectorAll(".tabs button")) tab.onclick = () => go({ order: tab.value });
byId("collection").onchange = ({ target }) => go({ collection: target.value, label: null });
byId("label").onchange = ({ target }) => go({ label: target.value });
byId("new-label").onclick = actions.startLabel;
byId("show-keys").onclick = () => ask("keys-dialog");
byId("undo").onclick = actions.undo;
byId("clear-all").onclick = actions.clearMine;
byId("export").onclick = actions.exportCollection;
byId("hide-labelled").onchange = ({ target }) => go({ hide: target.checked });
byId("instant").onchange = ({ target }) => target.checked && update();
byId("update").onclick = update;
byId("previous").onclick = () => actions.turnPage(-1);
byId("next").onclick = () => actions.turnPage(1);
byId("page").onchange = ({ target }) => go({ page: target.valueAsNumber });
const showAuthor = () => (byId("author").value = author());
addEventListener("storage", showAuthor); // the name is shared with the browser's other tabs
showAuthor();
byId("author").onchange = ({ target }) => {
  setAuthor(target.value);
  showAuthor();
};

onTileClick({ mark: actions.mark, explain: (card) => explain(view.collection, view.label, card) });
bindKeys([
  ["Move between items", {
    ArrowLeft: () => moveCursor(-1, 0),
    ArrowUp: () => moveCursor(0, -1),
    ArrowDown: () => moveCursor(0, 1),
    ArrowRight: () => moveCursor(1, 0),
  }],
  ["Mark positive", { P: () => actions.markAtCursor("positive") }],
  ["Mark negative", { N: () => actions.markAtCursor("negative") }],
  ["Mark unlabelled", { U: () => actions.markAtCursor("unlabelled") }],
  ["Undo", { Z: press("undo") }],
  ["See why", { Enter: null }],
  ["Previous page, next page", { "[": () => actions.turnPage(-1), "]": () => actions.turnPage(1) }],
  ["Best first, likely wrong, teach the most", {
    1: () => go({ order: "refined" }),
    2: () => go({ order: "suspect" }),
    3: () => go({ order: "informative" }),
  }],
  ["Input or refined order", { I: () => go({ order: view.order === "input" ? "refined" : "input" }) }],
  ["Hide labelled", { H: press("hide-labelled") }],
  ["Update", { R: () => view.label !== null && update() }],
  ["These keys", { "?": press("show-keys") }],
]);

onViewChange(showView);
showView();
