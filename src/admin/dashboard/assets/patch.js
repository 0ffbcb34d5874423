// Makes a part of the page like its fresh copy. Only what differs is touched, so typed text, the
// focus and a selection all outlast a refresh.

/**
 * @param {Node} shown
 * @param {Node} fresh
 */
export function patch(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
  } else if (!shown.isEqualNode(fresh)) {
    patchAttributes(shown, fresh);
    patchChildren(shown, fresh);
  }
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function patchAttributes(shown, fresh) {
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

/** @param {Node | null} node */
const idOf = (node) => (node instanceof Element ? node.id : "");

/**
 * A child with an id is matched by that, and any other by its place.
 * @param {Element} shown
 * @param {Element} fresh
 */
function patchChildren(shown, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
  /** @type {Map<string, ChildNode>} */
  const byId = new Map();
  for (const child of [...shown.children].filter((child) => child.id)) {
    if (wanted.has(child.id)) byId.set(child.id, child);
    else child.remove();
  }
  let next = shown.firstChild;
  const dropNext = () => {
    const dropped = next;
    next = next.nextSibling;
    dropped.remove();
  };
  for (const child of [...fresh.childNodes]) {
    const match = idOf(child) ? byId.get(idOf(child)) : idOf(next) ? null : next;
    byId.delete(idOf(child));
    if (match?.nodeName !== child.nodeName) {
      shown.insertBefore(child, next);
      continue;
    }
    while (next !== match && !idOf(next)) dropNext();
    if (next === match) next = next.nextSibling;
    else shown.insertBefore(match, next);
    patch(match, child);
  }
  while (next) dropNext();
}
