// Makes a part of the page equal to a fresh copy of it, touching only what differs. That keeps the
// focus, the selection, scroll positions, open lists and whatever was typed or chosen.

// Nodes with an id or a data-key only ever stand for the same thing.
const keyOf = (node) => [node.nodeName, node.id, node.dataset?.key].join("|");

export function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

function patchChildren(old, fresh) {
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((node) => [spare.get(keyOf(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  // Text makes way for elements, since an element that is moved loses the focus.
  let next = old.firstChild;
  for (const [kept, node] of pairs) {
    while (kept instanceof Element && next !== kept && !(next instanceof Element)) {
      const text = next;
      next = text.nextSibling;
      text.remove();
    }
    if (kept && kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? node, next);
    if (kept) patch(kept, node);
  }
}
