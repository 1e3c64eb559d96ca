// Small helpers for the DOM.

/** Returns the element that `selector` must match. @param {ParentNode} root @param {string} selector */
export function find(root, selector) {
  const element = root.querySelector(selector);
  if (!element) throw new Error(`No element matches ${selector}`);
  return /** @type {HTMLElement} */ (element);
}

/** @param {string} html */
export function parseHtml(html) {
  return Object.assign(document.createElement("template"), { innerHTML: html }).content;
}

/**
 * Gives `parent` the children of `source`, keeping the elements that match by tag and `data-key`.
 * So an update never takes the focus, a click under way or a dragged slider from the user.
 * @param {Node} parent @param {Node} source
 */
export function morphChildren(parent, source) {
  const unmatched = [...parent.childNodes];
  const children = [...source.childNodes].map((node) => {
    const index = unmatched.findIndex((candidate) => getKey(candidate) === getKey(node));
    return index < 0 ? node : morphNode(unmatched.splice(index, 1)[0], node);
  });
  for (const node of unmatched) node.remove();
  children.forEach((node, index) => {
    if (parent.childNodes[index] !== node) parent.insertBefore(node, parent.childNodes[index]);
  });
}

/** @param {Node} node */
function getKey(node) {
  return `${node.nodeName} ${node instanceof HTMLElement ? (node.dataset.key ?? "") : ""}`;
}

/** @param {ChildNode} node @param {ChildNode} source */
function morphNode(node, source) {
  if (node.isEqualNode(source)) return node;
  if (!(node instanceof Element && source instanceof Element)) {
    node.nodeValue = source.nodeValue;
    return node;
  }
  for (const name of node.getAttributeNames()) {
    if (!source.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of source.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  morphChildren(node, source);
  return node;
}

/** @param {string} name @param {Blob} content */
export function downloadFile(name, content) {
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { download: name, href }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
