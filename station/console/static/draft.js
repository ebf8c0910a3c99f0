// An edit of the recipe outlives a reload or a look at another page, until it is applied or discarded.
import { enqueue } from "./actions.js";

const KEY = "draft";
const keep = (form) => sessionStorage.setItem(KEY, new URLSearchParams(new FormData(form)));

function onDraft(type, handle) {
  addEventListener(type, ({ target }) => {
    const form = target.closest("[data-draft]");
    if (form) handle(form, target);
  });
}

onDraft("input", (form) => {
  keep(form);
  // What is applied must be what was previewed.
  form.querySelector("[value=apply]")?.setAttribute("disabled", "");
  form.querySelector("#effect").classList.add("outdated");
});
onDraft("drawn", (form) => {
  keep(form);
  const wanting = form.querySelector("[aria-invalid], [data-blank]");
  (wanting ?? form.querySelector("[data-show]"))?.scrollIntoView({ block: wanting ? "center" : "nearest" });
  wanting?.focus();
});
onDraft("done", () => sessionStorage.removeItem(KEY));
onDraft("click", (_, target) => target.closest("[data-discard]") && sessionStorage.removeItem(KEY));

const form = document.querySelector("[data-draft]");
const kept = form && sessionStorage.getItem(KEY);
if (kept) enqueue(form.getAttribute("action"), new URLSearchParams(kept), form, "Preview");
