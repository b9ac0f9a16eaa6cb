// Building elements. Strings always become text nodes, so ids and labels are never read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Someone's own text, kept from turning the direction of what stands around it. */
export const named = (text) => element("bdi", {}, text);

export const fact = (term, value, className = "") =>
  element("div", {}, element("dt", {}, term), element("dd", { className }, value));

/** Set only the properties that differ, since each one that is set costs the browser work. */
export function patch(target, properties) {
  for (const [name, value] of Object.entries(properties)) if (target[name] !== value) target[name] = value;
}

/** Leave the page alone when nothing changed, so that polling keeps focus and text selection. */
export function fill(parent, children) {
  const same = children.length === parent.childNodes.length
    && children.every((child, at) => child.isEqualNode(parent.childNodes[at]));
  if (!same) parent.replaceChildren(...children);
}
