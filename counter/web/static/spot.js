// The spot check. The run's own numbers are out of sight while the user counts.
import { api, byId, elapsed, html } from "./page.js";
import * as player from "./player.js";

let run, shapes, changed, stretch, tallies;

export function setUp(...given) {
  [run, shapes, changed] = given;
}

export function close() {
  stretch = null;
  showOrHide();
}

function showOrHide() {
  byId("page-check").classList.toggle("spotting", Boolean(stretch));
  [byId("spot").hidden, byId("numbers").hidden, byId("statements").hidden] = [!stretch, Boolean(stretch), Boolean(stretch)];
  player.confine(stretch);
  player.mark(stretch && shapes.find((shape) => shape.name === stretch.line));
}

async function next() {
  const offer = await api("spot-check/next", { run: run.folder });
  stretch = offer.stretch;
  showOrHide();
  if (!stretch) {
    await changed();
    return byId("statements").append(html("p", {}, "There is no stretch left to count."));
  }
  scrollTo(0, 0);
  const wanted = offer.done < offer.fewest ? ` of at least ${offer.fewest}` : "";
  byId("spot-title").replaceChildren(`Stretch ${offer.done + 1}${wanted}: `, html("bdi", {}, stretch.line),
    `, ${elapsed(stretch.from_s)} to ${elapsed(stretch.to_s)}`);
  tallies = run.classes.map((name) => html("input", { type: "number", min: 0, value: 0, required: "", "aria-label": name }));
  byId("tallies").replaceChildren(...tallies.map((tally, index) => html("div", {},
    html("button", { type: "button", onclick: () => tally.stepUp() }, `${index + 1}: + ${run.classes[index]}`), tally)));
  // A stretch that could not be seen must not go on record as empty.
  const saving = byId("spot").querySelector(".primary");
  saving.disabled = true;
  saving.disabled = !(await player.seek(stretch.from_s, true));
}

byId("spot-start").onclick = next;
byId("replay").onclick = async () => {
  byId("spot").querySelector(".primary").disabled = !(await player.seek(stretch.from_s, true));
};
byId("spot-done").onclick = () => {
  close();
  return changed();
};
byId("spot").onsubmit = async (event) => {
  event.preventDefault();
  const by_eye = Object.fromEntries(run.classes.map((name, index) => [name, tallies[index].valueAsNumber]));
  await api("spot-check/answer", { run: run.folder, id: stretch.id, by_eye });
  await next();
};
addEventListener("keydown", (event) => {
  if (stretch && !event.repeat && !event.target.matches("#tallies input")) tallies[Number(event.key) - 1]?.stepUp();
});
