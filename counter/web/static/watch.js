// The Watch page. It asks for more only when the last answer has come, and not at all while unseen.
import { api, byId, colourOf, directionWord, elapsed, fill, fillTable, html, named, options, pause, setText, showPicture } from "./page.js";
import { change, following, state } from "./state.js";

const SETTLE_MS = 400; // a slider that is moved by keys goes on record once, where it comes to rest
let watching = false;
let unsent = {}; // thresholds that the user has set, and that the server has not confirmed
let timer;

const every = (seconds) => (state.counting ? Math.floor(Date.now() / 1000 / seconds) : null);
const ofTheRun = () => [state.run?.folder, state.run?.revision];

export function update() {
  const { run, counting, starting } = state;
  if (!byId("scenario").length) byId("scenario").append(...options(state.scenarios));
  byId("thresholds").disabled = !counting;
  byId("tuned").hidden = !state.tuned;
  setText(byId("save-thresholds"), `Save them to ${state.site_file}`);
  byId("stop").hidden = !counting && !starting;
  byId("carry-on").hidden = counting || starting || state.recounting || !run || run.status === "finished";
  byId("progress").hidden = !state.to_count_s;
  if (!counting) showHealth(!starting && run?.status === "finished", whyNotCounting());
  if (counting && !watching) showPictures();
  return run && Promise.all([followCounts(), followHour(), followLastPicture()]);
}

function whyNotCounting() {
  if (state.waiting) return `Waiting for the camera: ${state.waiting}`;
  if (state.starting) return "Starting…";
  return `The count has ${state.run.status === "finished" ? "finished" : "stopped"}. Its results are under Check.`;
}

async function showPictures() {
  for (watching = true; state.counting && !byId("page-watch").hidden && !document.hidden; await pause(50)) {
    await showPicture(byId("live"), "live.jpg").catch(() => pause(500)); // the health says why there is none
  }
  watching = false;
}

const followLastPicture = following(() => [state.run.folder, state.counting], async () => {
  if (!state.counting && state.run.length_s) await showPicture(byId("live"), "live.jpg");
});
const followHour = following(() => [ofTheRun(), every(5)], async () => showHour(await api("hour")));
const followCounts = following(() => [ofTheRun(), every(0.5)], () => api("counts").then(showCounts, (error) => {
  showHealth(false, "Unknown");
  throw error;
}));

function showHealth(up, text) {
  setText(byId("health"), text);
  byId("health").classList.toggle("up", up);
  byId("live").classList.toggle("stale", !up);
}

function showCounts({ totals, lines, zones, health, thresholds, strictness, changes, time_s }) {
  if (health && state.counting) showHealth(health.up, health.up ? "Counting" : `Not counting: ${health.fault}`);
  if (state.to_count_s) byId("progress").value = time_s / state.to_count_s;
  const whole = state.to_count_s ? ` of ${elapsed(state.to_count_s)}` : "";
  const troubles = health && state.on_camera ? ` Frames dropped: ${health.dropped_frames}. Reconnections: ${health.reconnections}.` : "";
  setText(byId("health-detail"), `${elapsed(time_s)}${whole} into ${state.run.folder}.${troubles} ${health?.notes.join(" ") ?? ""}`);
  const seen = state.run.classes.filter((name) => totals[name]);
  const row = (heading, counts) =>
    [heading, ...seen.map((name) => counts[name]), Object.values(counts).reduce((sum, count) => sum + count, 0)];
  fillTable(byId("live-counts"), ["", ...seen, "all"], [
    ...Object.entries(lines).flatMap(([name, ways]) => ["in", "out"].map((way) => row(named(name, way), ways[directionWord(state.run, name, way)]))),
    ...Object.entries(zones).flatMap(([name, { entries, occupancy }]) =>
      [row(named(name, "entered"), entries), [named(name, "now"), ...seen.map(() => ""), occupancy ?? ""]]),
    row("Tracks", totals),
  ]);
  if (!Object.keys(unsent).length) {
    if (byId("scenario").value !== thresholds.scenario) byId("scenario").value = thresholds.scenario;
    for (const key of ["conf", "iou"]) byId(key).value = byId(`${key}-value`).value = thresholds[key].toFixed(2);
  }
  Object.assign(byId("strictness"), { textContent: strictness, hidden: !strictness });
  fill(byId("changes"), changes.slice(-5).map((made) =>
    html("li", {}, `From ${elapsed(made.time_s)}: ${made.scenario}, conf ${made.conf}, iou ${made.iou}`)));
}

function showHour({ of, minutes }) {
  const total = ({ counts }) => Object.values(counts).reduce((sum, count) => sum + count, 0);
  const most = Math.max(...minutes.map(total));
  const classes = state.run.classes.filter((name) => minutes.some(({ counts }) => Object.hasOwn(counts, name)));
  const hasGap = (minute) => minute.missing_s > 3;
  const bar = (minute, index) => html("div", {
    class: hasGap(minute) && "gap",
    style: { gridColumn: 61 - minutes.length + index },
    title: `${minute.label}: ${total(minute)}${hasGap(minute) ? `, with ${minute.missing_s} s not observed` : ""}`,
  }, classes.map((name) => html("div", { style: { height: `${(90 * (minute.counts[name] ?? 0)) / most}%`, background: colourOf(name) } })));
  const key = (text, look) => html("span", {}, html("span", look), text);
  byId("chart-title").replaceChildren(`${of} in the last hour `, html("span", { class: "quiet" }, `by the minute; at most ${most}`));
  byId("chart").replaceChildren(...minutes.map(bar));
  byId("axis").replaceChildren(html("span", {}, "an hour earlier"), html("span", {}, minutes.at(-1).label));
  byId("legend").replaceChildren(
    ...classes.map((name) => key(name, { class: "swatch", style: { background: colourOf(name) } })),
    minutes.some(hasGap) ? key("not fully observed", { class: "swatch gap" }) : "");
}

async function sendThresholds() {
  const sent = unsent;
  await change("The thresholds are unchanged", "thresholds", sent);
  if (unsent === sent) unsent = {};
  byId("overridden").hidden = true;
  await followCounts.afresh();
}

for (const key of ["scenario", "conf", "iou"]) {
  byId(key).oninput = ({ target }) => {
    clearTimeout(timer);
    unsent = { ...(key === "scenario" ? {} : unsent), [key]: target.value };
    if (key !== "scenario") byId(`${key}-value`).value = Number(target.value).toFixed(2);
    timer = setTimeout(sendThresholds, SETTLE_MS);
  };
}
byId("save-thresholds").onclick = async () => {
  byId("overridden").hidden = !(await change("The thresholds are not saved", "thresholds", {}, "PUT"))?.overridden;
};
byId("stop").onclick = () => change("The count was not stopped", "stop", {});
byId("carry-on").onclick = () => change("The count did not carry on", "count", { carry_on: true });
