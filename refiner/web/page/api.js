// The HTTP API. A request that is refused for want of the token asks for it, and goes again.

import { ask } from "./dialogs.js";
import { byId } from "./dom.js";
import { sentence } from "./format.js";

const TOKEN = "refiner-token";
let asking = null;

async function askForToken() {
  byId("token-refused").hidden = !sessionStorage.getItem(TOKEN);
  const form = await ask("token-dialog");
  if (form) sessionStorage.setItem(TOKEN, form.get("token").trim());
  asking = null;
}

async function request(url, options) {
  const token = sessionStorage.getItem(TOKEN);
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("The service does not answer. Is refiner serve running?");
  });
  if (response.status === 401) {
    if (token === sessionStorage.getItem(TOKEN)) await (asking ??= askForToken());
    return request(url, options);
  }
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  const error = new Error(sentence(problem.error ?? `The service answered ${response.status}`));
  throw Object.assign(error, { status: response.status });
}

function address(collection, path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return `v1/collections/${encodeURIComponent(collection)}/${path}?${new URLSearchParams(given)}`;
}

export const collections = async () => (await (await request("v1/collections")).json()).collections;

export const get = async (collection, path, query, signal) =>
  (await request(address(collection, path, query), { signal })).json();

export const post = async (collection, path, body, query) =>
  (await request(address(collection, path, query), { method: "POST", body: JSON.stringify(body) })).json();

/** A plain link could not carry the token. */
export async function download(collection, path, query, filename) {
  const file = await (await request(address(collection, path, query))).blob();
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: filename });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
