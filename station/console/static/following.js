// Each part marked data-live follows its address. If the line falls silent, the page says so.
import { ask, byId, edition, morph, parse, refresh } from "./page.js";

const EVERY_MS = 1000;
const SILENT_MS = 3500;
const asking = new Set();
let heard = performance.now();

export async function follow(address) {
  const asked = edition;
  const response = await ask(address, 5);
  if (address === "/bar") document.documentElement.classList.toggle("logged-out", response.status === 401);
  if (!response.ok) return;
  const fresh = parse(await response.text());
  if (address === "/bar") heard = performance.now();
  const restarted = address === "/bar" && fresh.getElementById("bar").dataset.run !== byId("bar").dataset.run;
  for (const part of asked === edition ? document.querySelectorAll("[data-live]") : []) {
    const update = part.dataset.live === address && fresh.getElementById(part.id);
    if (update) morph(part, update);
  }
  showSilence();
  if (restarted && document.querySelector("[data-shows-config]")) await refresh();
}

function showSilence() {
  const silent = byId("bar").dataset.live && performance.now() - heard > SILENT_MS;
  document.documentElement.classList.toggle("silent", Boolean(silent));
}

function followAll() {
  showSilence();
  for (const { dataset } of document.hidden ? [] : document.querySelectorAll("[data-live]")) {
    const address = dataset.live;
    if (asking.has(address)) continue;
    asking.add(address);
    follow(address).catch(showSilence).finally(() => asking.delete(address));
  }
}

setInterval(followAll, EVERY_MS);
document.addEventListener("visibilitychange", followAll);
