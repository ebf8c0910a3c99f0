// Bringing the page up to date without disturbing what is typed, pressed, opened or scrolled.

export const byId = (id) => document.getElementById(id);
export const parse = (html) => new DOMParser().parseFromString(html, "text/html");

export function ask(address, waitS, options = {}) {
  const headers = { "X-Requested-With": "console" };
  return fetch(address, { headers, signal: AbortSignal.timeout(1000 * waitS), ...options });
}

// A node is kept only for one that plays the same part, so a tap never lands on another action.
function part(node) {
  const named = ["id", "action", "name"].map((name) => node.getAttribute?.(name));
  return [node.nodeName, ...named, node.matches?.("button, [type=checkbox]") && node.value].join();
}

export function morph(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const { name } of [...node.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  const spare = Map.groupBy(node.childNodes, part);
  const children = [...fresh.childNodes].map((child) => {
    const kept = spare.get(part(child))?.shift();
    if (kept) morph(kept, child);
    return kept ?? child;
  });
  for (const left of [...spare.values()].flat()) left.remove();
  children.forEach((child, i) => {
    if (node.childNodes[i] !== child) node.insertBefore(child, node.childNodes[i] ?? null);
  });
}

// It rises with each new page, so that an answer which was asked for earlier can be ignored.
export let edition = 0;

export function draw(html) {
  const fresh = parse(html);
  edition += 1;
  document.title = fresh.title;
  morph(byId("page"), fresh.getElementById("page"));
  keepAddress();
}

export async function refresh() {
  const response = await ask(location.href, 10);
  if (response.ok) draw(await response.text());
}

export async function go(address) {
  const response = await ask(address, 10);
  if (!response.ok) return location.assign(address);
  if (address !== location.pathname) history.pushState(null, "", address);
  document.querySelector("main").replaceChildren();
  draw(await response.text());
}

export function say(text, kind = "done") {
  const toast = byId("toast");
  clearTimeout(say.timer);
  Object.assign(toast, { textContent: text, className: kind, hidden: !text });
  if (kind === "done") say.timer = setTimeout(() => (toast.hidden = true), 5000);
}

function keepAddress() {
  const address = document.querySelector("[data-address]")?.dataset.address;
  if (address) history.replaceState(history.state, "", address);
}

keepAddress();
byId("toast").addEventListener("click", () => say(""));
addEventListener("popstate", () => location.reload());
// The page scrolls inside its frame, whose place the browser does not remember.
const main = document.querySelector("main");
main.scrollTop = history.state?.scrolled ?? 0;
main.addEventListener("scrollend", () => history.replaceState({ scrolled: main.scrollTop }, ""));
