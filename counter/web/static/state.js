// The server's state, of which every page is a view. A page changes it through `change`, and never assumes the outcome.
import { api, byId, complain, setText } from "./page.js";

const PATIENCE_MS = 15_000; // a network that has gone may never say so

export let state;
const faults = new Map(); // why each thing that is out of date could not be loaded
const sending = new Map();
let render;
let last = Promise.resolve();

export function showProblems() {
  setText(byId("problem"), [...new Set([state?.problem, ...faults.values()])].filter(Boolean).join(" "));
  byId("problem").hidden = !byId("problem").textContent;
}

export function forgetFaults() {
  faults.clear();
  complain();
}

// Gives a function that calls `load` if `key()` has changed since it last succeeded: one call at a time, always for the
// newest key. Until it succeeds, its failure is on show.
export function following(key, load) {
  let shown, running, next;
  function follow() {
    if (running) return (next ??= running.then(() => ((next = null), follow())));
    const wanted = JSON.stringify(key());
    if (wanted === shown) return Promise.resolve();
    shown = wanted;
    running = load()
      .then(() => faults.delete(follow), (error) => ((shown = null), faults.set(follow, error.message)))
      .finally(() => ((running = null), showProblems()));
    return running;
  }
  follow.afresh = () => ((shown = null), follow());
  return follow;
}

const fetchState = following(() => 0, async () => (state = await api("state", null, "GET", AbortSignal.timeout(PATIENCE_MS))));

// Resolves when the page shows the state as it was after this call.
export async function synchronise() {
  await fetchState.afresh();
  if (state) await render();
}

export async function start(renderer) {
  render = renderer;
  await fetchState();
  setInterval(() => document.hidden || synchronise(), 1000);
  document.addEventListener("visibilitychange", synchronise);
  await synchronise();
}

// Changes are sent in order, and one that is on its way is not sent again. Gives the answer, or undefined on a failure,
// which `failure` puts in words.
export function change(failure, path, body, method) {
  const key = JSON.stringify([path, body, method]);
  if (!sending.has(key)) {
    const sent = (last = last.then(() => api(path, body, method)).then(
      (answer) => (complain(), answer ?? {}),
      (error) => complain(`${failure}: ${error.message}`)));
    sending.set(key, sent.then((answer) => synchronise().then(() => (sending.delete(key), answer))));
  }
  return sending.get(key);
}

// The second click of a double click would land on whatever has taken the place of the first one's button.
addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("[data-once]")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
