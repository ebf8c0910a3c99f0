// What is wrong with the page at its present size, as a list of sentences.
async (audit) => {
  const LEAST_TAP_PX = 48;
  const all = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility());
  const box = (element) => element.getBoundingClientRect();
  const faults = [];

  const main = document.querySelector("main");
  if (main.scrollWidth > main.clientWidth) faults.push("It overflows sideways.");
  const stop = document.getElementById("stop");
  const { left, top, right, bottom } = box(stop);
  const corners = [[left + 4, top + 4], [right - 4, bottom - 4]];
  if (corners.some((at) => document.elementFromPoint(...at) !== stop)) faults.push("Stop is covered.");

  for (const each of all(":is(main, aside, dialog) :is(button:not(.unseen), .button, .tick, select, summary)")) {
    const { width, height } = box(each);
    if (Math.min(width, height) < LEAST_TAP_PX - 0.5) faults.push(`Too small to tap: ${each.outerHTML}`);
    if (each.matches("button") && each.scrollWidth > each.clientWidth) faults.push(`Cut off: ${each.outerHTML}`);
  }
  const labels = all(".chart .name:not(:empty)").map((label) => [label.textContent, box(label)]);
  for (const [i, [name, a]] of labels.entries()) {
    const meets = ([, b]) => Math.abs(a.top - b.top) < 8 && a.left < b.right && b.left < a.right;
    if (labels.slice(0, i).some(meets)) faults.push(`The label ${name} runs into another.`);
  }
  const internal = document.body.innerText.match(/\b[a-z]+_[a-z_]+\b|\bstation\d|--[a-z]+|\bNone\b(?! yet)/g);
  if (internal) faults.push(`Internal names: ${internal}`);

  if (!audit) return faults;
  const { violations } = await axe.run({ preload: false, resultTypes: ["violations"] });
  const serious = violations.filter(({ impact }) => ["serious", "critical"].includes(impact));
  return [...faults, ...serious.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)}`)];
}
