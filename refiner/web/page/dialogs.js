// Questions to the reviewer, the side drawer, and passing messages.

import { byId } from "./dom.js";

const TOAST_MS = 6000;
let toastTimer;

/** Show a dialog, and resolve to its form's data, or to null if it is dismissed. */
export function ask(id) {
  const dialog = byId(id);
  const form = dialog.querySelector("form");
  form.reset();
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    const close = () => resolve(dialog.returnValue === "yes" ? new FormData(form) : null);
    dialog.addEventListener("close", close, { once: true });
  });
}

export function openDrawer(title, ...children) {
  byId("drawer-title").replaceChildren(...title);
  byId("drawer-body").replaceChildren(...children);
  byId("drawer").showModal();
  byId("drawer").scrollTop = 0;
  if (!byId("drawer").contains(document.activeElement)) byId("drawer").querySelector("button").focus();
}

export function toast(message) {
  byId("toast").textContent = message;
  byId("toast").togglePopover(true);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").togglePopover(false), TOAST_MS);
}

/** An action whose failure is told to the reviewer. */
export const reported = (action) => async (...given) => {
  try {
    await action(...given);
  } catch (error) {
    toast(error.message);
  }
};
