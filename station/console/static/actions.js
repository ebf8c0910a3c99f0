// Every form that changes something is sent from here: in order, once, and with nothing lost.
import { confirmed, loggedIn } from "./dialogs.js";
import { follow } from "./following.js";
import { ask, byId, draw, go, refresh, say } from "./page.js";

const WAIT_S = 35; // longer than the console waits for the line, and than a Start stays good
const BOUNCE_MS = 600;
const BOUNCE_PX = 30;
const NO_ANSWER = "The line did not answer. What you typed is still here. When it answers, see whether this was done before you try again.";
const NO_ANSWER_TO = {
  "/line/stop": "The line did not answer. If it is still feeding, press the emergency stop.",
  "/line/start": "The line did not answer. Unless it now shows RUNNING, this Start is dropped.",
};
const waiting = new Set();
let queue = Promise.resolve();
let lastTap = null;

// The second half of a double tap is no order, whatever has come under the finger meanwhile.
addEventListener("click", (event) => {
  const { target, clientX: x, clientY: y, timeStamp: at } = event;
  if (!event.detail || target.closest("#stop")) return;
  if (lastTap && at - lastTap.at < BOUNCE_MS && Math.hypot(x - lastTap.x, y - lastTap.y) < BOUNCE_PX) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    lastTap = target.closest("form:not([method=get]) button, [data-pointable]") && { x, y, at };
  }
}, true);

addEventListener("click", async (event) => {
  if (!event.target.closest("[data-login]")) return;
  event.preventDefault();
  if (!byId("login").open && (await loggedIn(""))) update();
});

addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  const body = new URLSearchParams(new FormData(form, submitter));
  const address = form.getAttribute("action");
  if (address === "/login") return logIn(form, body);
  if (address === "/line/stop") return send(address, body, form, "Stop");
  const question = form.dataset.confirm;
  if (question && !(await confirmed(question, submitter.textContent))) return;
  enqueue(address, body, form, submitter?.textContent);
});

export function enqueue(address, body, form, name) {
  const key = `${address} ${body}`;
  if (waiting.has(key)) return;
  waiting.add(key);
  form?.setAttribute("aria-busy", "true");
  queue = queue.then(async () => {
    await send(address, body, form, name);
    waiting.delete(key);
    form?.removeAttribute("aria-busy");
  });
}

async function send(address, body, form, name) {
  clearProblems();
  const typed = form && String(new URLSearchParams(new FormData(form)));
  let response, answer;
  try {
    response = await post(address, body, name);
    const isPage = response.headers.get("Content-Type").includes("html");
    answer = isPage ? { html: await response.text() } : await response.json();
  } catch {
    return say(NO_ANSWER_TO[address] ?? NO_ANSWER, "refused");
  }
  if (answer.html) return redraw(response, answer.html, form, typed);
  if (response.ok) form?.dispatchEvent(new Event("done", { bubbles: true }));
  if (response.ok && form?.matches("[data-clears]")) form.reset();
  try {
    if (answer.go) await go(answer.go);
    else if (address.startsWith("/line/")) await follow("/bar");
    else if (response.ok || response.status === 409) await refresh();
  } catch {
    // The bar will show that the line is silent. The answer still stands.
  }
  if (response.ok) say(answer.done);
  else showProblem(answer, form);
}

async function post(address, body, name) {
  const again = () => {
    body.set("csrf", byId("bar").dataset.csrf);
    return ask(address, WAIT_S, { method: "POST", body });
  };
  let response = await again();
  if (response.status === 403) {
    await follow("/bar"); // someone may have logged in on another tab
    response = await again();
  }
  if (![401, 403].includes(response.status)) return response;
  const role = response.status === 403 ? " as an engineer" : "";
  if (!(await loggedIn(`Log in${role} to go on${name ? ` with “${name.trim()}”` : ""}.`))) {
    return Response.json({ problem: "Not done, since it needs a login." }, { status: 401 });
  }
  // Logging in to start is itself the order to start.
  if (body.has("drawn_s")) body.set("drawn_s", byId("bar").dataset.drawn);
  return again();
}

// The editor answers with itself. If someone typed meanwhile, that answer is already out of date.
function redraw(response, html, form, typed) {
  if (response.status >= 500) return say("The console failed. See the service's log.", "refused");
  if (typed !== String(new URLSearchParams(new FormData(form)))) return update();
  draw(html);
  form.reset();
  form.dispatchEvent(new Event("drawn", { bubbles: true }));
}

function update() {
  const preview = document.querySelector("[data-draft] [value=preview]");
  if (preview) setTimeout(() => preview.form.requestSubmit(preview));
  else refresh().catch(() => {});
}

async function logIn(form, body) {
  const dialog = form.closest("dialog");
  const complain = (text) => (form.querySelector(".why").textContent = text);
  try {
    const answer = await (await ask("/login", WAIT_S, { method: "POST", body })).json();
    if (answer.problem) return complain(answer.problem);
    if (!dialog) return location.replace(answer.go);
    await follow("/bar");
    byId("bar").dataset.csrf = answer.csrf;
    dialog.close("yes");
    form.reset();
  } catch {
    complain("The line does not answer. Try again.");
  }
}

function showProblem({ problem, field }, form) {
  say(problem, "refused");
  const input = field && form?.querySelector(`[name="${CSS.escape(field)}"]`);
  if (!input) return;
  input.closest("details")?.setAttribute("open", "");
  input.setAttribute("aria-invalid", "true");
  input.dataset.refused = "";
  input.focus();
}

function clearProblems() {
  say("");
  for (const input of document.querySelectorAll("[data-refused]")) input.removeAttribute("aria-invalid");
}
