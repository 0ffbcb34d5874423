// Makes a part of the page like its fresh copy. Only what differs is touched, so typed text, the
// focus and a selection all outlast a refresh.

export function patch(shown, fresh) {
  if (shown.nodeType !== Node.ELEMENT_NODE) {
    if (shown.data !== fresh.data) shown.data = fresh.data;
  } else if (!shown.isEqualNode(fresh)) {
    patchAttributes(shown, fresh);
    patchChildren(shown, fresh);
  }
}

function patchAttributes(shown, fresh) {
  for (const name of shown.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
  }
}

// A child with an id is matched by that, and any other by its place.
function patchChildren(shown, fresh) {
  const wanted = new Set([...fresh.children].map((child) => child.id));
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
    const match = child.id ? byId.get(child.id) : next?.id ? null : next;
    byId.delete(child.id);
    if (match?.nodeName !== child.nodeName) {
      shown.insertBefore(child, next);
      continue;
    }
    while (next !== match && !next.id) dropNext();
    if (next === match) next = next.nextSibling;
    else shown.insertBefore(match, next);
    patch(match, child);
  }
  while (next) dropNext();
}
