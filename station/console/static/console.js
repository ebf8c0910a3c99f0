// Parts marked data-refresh follow the server once a second. Everything else is plain forms.
let pressing = false;
addEventListener("pointerdown", () => (pressing = true));
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => setTimeout(() => (pressing = false), 100));

async function refresh() {
  const parts = document.querySelectorAll("[data-refresh]");
  if (!parts.length) return;
  try {
    const response = await fetch(location.pathname, { signal: AbortSignal.timeout(4000) });
    if (response.redirected) return location.assign(response.url);
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of parts) {
      const fresh = page.getElementById(part.id);
      // A button that is replaced under a finger loses its tap.
      if (!pressing && !fresh.isEqualNode(part)) part.replaceWith(fresh);
    }
    document.getElementById("offline").hidden = true;
  } catch {
    document.getElementById("offline").hidden = false;
  }
  setTimeout(refresh, 1000);
}
setTimeout(refresh, 1000);

document.querySelector("[data-print]")?.addEventListener("click", () => print());
document.querySelector("[data-back]")?.addEventListener("click", () => history.back());
// What is applied must be what was previewed.
document.querySelector("#effect")?.closest("form").addEventListener("input", (event) => {
  event.currentTarget.querySelector("[value=apply]").disabled = true;
});
