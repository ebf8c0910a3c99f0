// Pages are drawn by the server. These modules keep them true, and send their forms in place.
import "./actions.js";
import "./draft.js";
import "./following.js";
import "./pointing.js";

addEventListener("click", ({ target }) => target.closest("[data-print]") && print());
