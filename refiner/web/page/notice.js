// What stands in the grid's place when there is nothing to show, and what to do about it.

import { byId, element, fill, named } from "./dom.js";

const code = (text) => element("code", {}, text);
const clicker = (text, id) => element("button", { type: "button", className: "primary", onclick: () => byId(id).click() }, text);
const notice = (title, words, ...more) => [element("h2", {}, title), element("p", {}, ...words), ...more];

export const NOTICES = {
  noCollections: () => notice("No collections yet", [
    "Send some images with ", code("refiner push NAME --images DIR"), ", or try ", code("refiner demo --keep"),
    ". They will appear here."]),
  unknownCollection: (name) => notice("No such collection", [
    "There is no collection named “", named(name), "”. Pick one above."]),
  noItems: (name) => notice("No items yet", [
    "Add some with ", code(`refiner push ${name} --images DIR`), ". They will appear here."]),
  noLabels: () => notice("No labels yet", [
    "Send scores or a ranking, or start a label here and teach it with a few clicks."], clicker("Start a label", "new-label")),
  allLabelled: () => notice("Nothing left to label", ["Every item in this queue has a verdict."]),
  noSuspects: () => notice("No input looks wrong", ["The refined scores contradict nothing that the sources said of this label."]),
  failed: (error) => notice("This cannot be shown", [error.message, " The page keeps trying."]),
};

export function showNotice(children) {
  byId("notice").hidden = !children;
  fill(byId("notice"), children ?? []);
}
