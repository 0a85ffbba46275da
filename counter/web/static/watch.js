// The Watch page. Each of its loops asks again only when the last answer has come, and not at all while unseen.
import { api, byId, colourOf, directionWord, elapsed, fillTable, html, named, options, pause, showPicture } from "./page.js";

let state, sliding;
let opened = 0;

export function open(now) {
  state = now;
  opened++;
  byId("scenario").replaceChildren(...options(state.scenarios));
  if (!state.run) return showHealth(false, "Starting");
  byId("live").hidden = !state.counting && !byId("live").src;
  if (state.counting) repeat(50, () => showPicture(byId("live"), "live.jpg"));
  repeat(state.counting ? 500 : 5000, async () => showCounts(await api("counts")), (error) => showHealth(false, error.message));
  repeat(5000, async () => showHour(await api("hour")));
}

async function repeat(ms, step, failed = () => {}) {
  for (const mine = opened; mine === opened && !byId("page-watch").hidden; await pause(ms)) {
    if (!document.hidden) await step().catch((error) => failed(error) ?? pause(500));
  }
}

function showHealth(up, text) {
  if (byId("health").textContent !== text) byId("health").textContent = text;
  byId("health").classList.toggle("up", up);
  byId("live").classList.toggle("stale", !up);
}

function showCounts({ totals, lines, zones, health, thresholds, changes, time_s, status }) {
  if (health) showHealth(health.up, health.up ? "Counting" : `Not counting: ${health.fault}`);
  else showHealth(status === "finished", `The count has ${status}. Its results are under Check.`);
  const troubles = health ? `. Frames dropped: ${health.dropped_frames}. Reconnections: ${health.reconnections}` : "";
  byId("health-detail").textContent = `${elapsed(time_s)} into ${state.run.folder}${troubles}. ${health?.notes.join(" ") ?? ""}`;
  const seen = state.run.classes.filter((name) => totals[name]);
  const row = (heading, counts) =>
    [heading, ...seen.map((name) => counts[name]), Object.values(counts).reduce((sum, count) => sum + count, 0)];
  fillTable(byId("live-counts"), ["", ...seen, "all"], [
    row("Road users", totals),
    ...Object.entries(lines).flatMap(([name, ways]) => ["in", "out"].map((way) => row(named(name, way), ways[directionWord(state.run, name, way)]))),
    ...Object.entries(zones).flatMap(([name, { entries, occupancy }]) =>
      [row(named(name, "entered"), entries), [named(name, "now"), ...seen.map(() => ""), occupancy ?? ""]]),
  ]);
  byId("thresholds").disabled = !health;
  if (!sliding) {
    if (byId("scenario").value !== thresholds.scenario) byId("scenario").value = thresholds.scenario;
    for (const key of ["conf", "iou"]) byId(key).value = byId(`${key}-value`).value = thresholds[key].toFixed(2);
  }
  byId("changes").replaceChildren(...changes.slice(-5).map((change) =>
    html("li", {}, `From ${elapsed(change.time_s)}: ${change.scenario}, conf ${change.conf}, iou ${change.iou}`)));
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

for (const key of ["scenario", "conf", "iou"]) {
  byId(key).oninput = ({ target }) => {
    sliding = true;
    if (key !== "scenario") byId(`${key}-value`).value = Number(target.value).toFixed(2);
  };
  byId(key).onblur = () => (sliding = false);
  byId(key).onchange = async ({ target }) =>
    showCounts(await api("thresholds", { [key]: target.value }).finally(() => (sliding = false)));
}
