// Keyboard shortcuts. One table both binds them and lists them.

import { byId, element } from "./dom.js";

const SIGNS = { ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
const TAKES_KEYS = "input:not([type=checkbox]), select";

/** Each shortcut is [what it does, { key: action }]. A null action is left to the browser. */
export function bindKeys(shortcuts) {
  const actions = new Map(shortcuts.flatMap(([, keys]) => Object.entries(keys)));
  addEventListener("keydown", (event) => {
    const key = event.key?.length === 1 ? event.key.toUpperCase() : event.key;
    const modified = event.altKey || ((event.ctrlKey || event.metaKey) && (key !== "Z" || event.shiftKey));
    const action = actions.get(key);
    if (!action || modified || event.target.matches(TAKES_KEYS) || document.querySelector("dialog[open]")) return;
    event.preventDefault();
    if (!event.repeat || key in SIGNS) action();
  });
  byId("keys").replaceChildren(...shortcuts.flatMap(([meaning, keys]) => [
    element("dt", {}, ...Object.keys(keys).map((key) => element("kbd", {}, SIGNS[key] ?? key))),
    element("dd", {}, meaning),
  ]));
}
