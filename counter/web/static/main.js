// Switches between the pages, and follows the server's state.
import * as check from "./check.js";
import * as draw from "./draw.js";
import { UNREACHABLE, api, byId, complain, pause } from "./page.js";
import * as watch from "./watch.js";

const PAGES = { draw, watch, check };
let state, shown;

function show() {
  const usable = { draw: true, watch: state.counting || state.starting || (state.run && state.can_count), check: state.run };
  const usual = state.counting ? "watch" : state.run ? "check" : "draw";
  const name = Object.keys(PAGES).find((page) => `#${page}` === location.hash && usable[page]) ?? usual;
  history.replaceState(null, "", `#${name}`);
  for (const page of Object.keys(PAGES)) {
    const link = document.querySelector(`nav a[href="#${page}"]`);
    link.hidden = !usable[page];
    link.ariaCurrent = page === name ? "page" : null;
    byId(`page-${page}`).hidden = page !== name;
  }
  const view = JSON.stringify([name, state.run?.folder, state.counting]);
  if (view !== shown) {
    shown = view;
    if (name !== "check") check.leave();
    PAGES[name].open(state);
  }
}

async function follow() {
  const previous = state;
  state = await api("state");
  if (state.problem !== previous?.problem || byId("alert").textContent === UNREACHABLE) complain(state.problem);
  byId("subject").textContent = state.run?.title ?? state.source;
  document.title = `${byId("subject").textContent} - counter`;
  show();
}

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  complain(event.reason.message);
});
addEventListener("click", () => complain(), true);
addEventListener("hashchange", follow);
for (;; await pause(1000)) await follow().catch((error) => complain(error.message));
