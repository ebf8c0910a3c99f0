// Questions that are asked over the page. They are not modal, so Stop stays within reach.
import { byId } from "./page.js";

function answerOf(dialog) {
  dialog.returnValue = "";
  dialog.show();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}

export function confirmed(question, yes) {
  byId("question").textContent = question;
  byId("yes").textContent = yes;
  return answerOf(byId("confirm"));
}

export function loggedIn(why) {
  const dialog = byId("login");
  dialog.querySelector("form").reset();
  dialog.querySelector(".why").textContent = why;
  return answerOf(dialog);
}

const cancel = () => document.querySelector("dialog[open]")?.close();
addEventListener("click", ({ target }) => target.closest("[data-cancel]") && cancel());
addEventListener("keydown", ({ key }) => key === "Escape" && cancel());
