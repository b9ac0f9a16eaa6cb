// Numbers as the page shows them.

export const count = new Intl.NumberFormat().format;
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const short = new Intl.NumberFormat("en", { notation: "compact" }).format;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const moment = (milliseconds) => new Date(milliseconds).toLocaleString();

/** Only a verdict is certain, so no other score is rounded to 0 or 1. */
export function score(value) {
  if (value === 0 || value === 1) return value.toFixed(3);
  return Math.min(Math.max(value, 0.001), 0.999).toFixed(3);
}

export function duration(seconds) {
  if (seconds < 0.01) return `${(1000 * seconds).toFixed(1)} ms`;
  if (seconds < 1) return `${Math.round(1000 * seconds)} ms`;
  return seconds < 120 ? `${seconds.toFixed(1)} s` : `${Math.round(seconds / 60)} min`;
}

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$|^$/.test(text) ? "" : ".");
