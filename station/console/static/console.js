// Pages are drawn by the server. These modules keep them true, and send their forms in place.
import "./actions.js";
import "./draft.js";
import "./following.js";
import "./pointing.js";

addEventListener("click", ({ target }) => {
  if (target.closest("[data-print]")) print();
  // A link to a fragment would be a step in the history, at which the page is loaded again.
  document.getElementById(target.dataset.jump)?.scrollIntoView();
});
