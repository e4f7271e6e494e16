const period = 2000;
const filter = document.getElementById("filter");

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
  const groups = [...document.querySelectorAll("[data-words]")];
  for (const group of groups) {
    group.hidden = !words.every((word) => group.dataset.words.toLowerCase().includes(word));
  }
  const count = groups.filter((group) => !group.hidden).length;
  const result = count > 0 ? `${count} of ${groups.length} match.` : "No group matches the filter.";
  const text = words.length > 0 ? result : "";
  const matches = document.getElementById("matches");
  if (matches.textContent !== text) {
    matches.textContent = text;
  }
}

// patch makes a node like the next one and keeps all that it can, and with that the selection, the focus and the scroll
// positions. Elements marked data-client belong to this script.
function patch(node, next) {
  if (node.isEqualNode(next) || node.dataset?.client !== undefined) {
    return;
  }
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = next.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames().filter((name) => !next.hasAttribute(name))) {
    node.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    node.setAttribute(name, value);
  }
  const unused = Map.groupBy(node.childNodes, keyOf);
  const children = [...next.childNodes].map((child) => {
    const old = unused.get(keyOf(child))?.shift();
    if (old) {
      patch(old, child);
    }
    return old ?? child;
  });
  [...unused.values()].flat().forEach((child) => child.remove());
  arrange(node, children);
}

function keyOf(node) {
  return `${node.nodeName} ${node.id || node.dataset?.key || ""}`;
}

// arrange puts the children in order. A move would end a selection or the focus, so the others move around such a child.
function arrange(parent, children) {
  let place = parent.firstChild;
  for (const child of children) {
    const isAhead = child.parentNode === parent && place?.compareDocumentPosition(child) === Node.DOCUMENT_POSITION_FOLLOWING;
    if (child === place || (isAhead && isInUse(child))) {
      place = child.nextSibling;
    } else {
      parent.insertBefore(child, place);
    }
  }
}

function isInUse(node) {
  return getSelection().containsNode(node, true) || node.contains(document.activeElement);
}

async function load() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(5 * period) });
  const latest = new DOMParser().parseFromString(await response.text(), "text/html");
  const next = latest.querySelector("#shardscaler-page");
  if (!next) {
    throw new Error("the answer is not the status page");
  }
  patch(document.getElementById("shardscaler-page"), next);
  applyFilter();
}

async function refresh() {
  document.getElementById("offline").hidden = await load().then(() => true, () => false);
}

async function keepFresh() {
  if (!document.hidden) {
    await refresh();
  }
  setTimeout(keepFresh, period);
}

// The filter lives in the address, so that a link can carry it. Each edit is one step for Back, and not each key.
let editing = false;

function readAddress() {
  editing = false;
  filter.value = new URLSearchParams(location.hash.slice(1)).get("filter") ?? "";
  applyFilter();
}

filter.addEventListener("input", () => {
  const address = "#" + new URLSearchParams({ filter: filter.value });
  if (editing) {
    history.replaceState(null, "", address);
  } else {
    history.pushState(null, "", address);
  }
  editing = true;
  applyFilter();
});
filter.addEventListener("change", () => { editing = false; });
window.addEventListener("popstate", readAddress);
readAddress();
setTimeout(keepFresh, period);
