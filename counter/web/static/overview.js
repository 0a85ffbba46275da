// The page of all cameras. It shows no picture, as each one that is drawn is taken from the time for counting.
import { api, byId, complain, fill, fillTable, html, named, pause, request, setText } from "./page.js";

const HOUR_EVERY_MS = 30_000;
const BEHIND_MS = 10_000; // after frames were last dropped
const cards = new Map(); // by the camera's name
const sum = (numbers) => Object.values(numbers).reduce((total, number) => total + number, 0);
const shown = (number) => number.toLocaleString("en");

function newCard(name, { page }) {
  const card = { health: html("p", { class: "health" }), hour: html("p"), table: html("table"), detail: html("p", { class: "quiet" }), hourDue: 0 };
  const heading = html("h2", {}, html("a", { href: page }, html("bdi", {}, name)));
  byId("cameras").append(html("li", {}, heading, card.health, card.hour, card.table, card.detail));
  return cards.set(name, card).get(name);
}

function showCamera(card, { page, up, fault, lines = {}, zones = {}, totals, health }) {
  if (health?.dropped_frames > card.dropped) card.behindUntil = Date.now() + BEHIND_MS;
  card.dropped = health?.dropped_frames;
  const behind = Date.now() < card.behindUntil;
  setText(card.health, !up ? `Not counting: ${fault}` : behind ? "Counting, but falling behind: the counts have gaps" : "Counting");
  card.health.classList.toggle("up", up && !behind);
  const rows = [
    ...Object.entries(lines).map(([name, ways]) => [named(name, "both ways"), shown(sum(ways.in) + sum(ways.out))]),
    ...Object.entries(zones).flatMap(([name, { entries, occupancy }]) =>
      [[named(name, "entered"), shown(sum(entries))], [named(name, "now"), up ? occupancy : "unknown"]]),
  ];
  card.table.hidden = !rows.length;
  fillTable(card.table, ["", "So far"], rows);
  fill(card.detail,
    Boolean(totals) && !rows.length && [html("a", { href: `${page}#draw` }, "Draw a line or a zone"), ". "],
    health && `Frames dropped: ${shown(health.dropped_frames)}. Reconnections: ${health.reconnections}. ${health.notes.join(" ")}`);
}

async function showHour(card, { page }) {
  card.hourDue = Date.now() + HOUR_EVERY_MS;
  const { of, minutes } = await (await request(`${page}api/hour`)).json();
  const missing = Math.round(sum(minutes.map((minute) => minute.missing_s)));
  const gap = missing > 3 ? `, with ${missing < 120 ? `${missing} s` : `${Math.round(missing / 60)} min`} not observed` : "";
  setText(card.hour, `${of} in the last hour: ${shown(sum(minutes.map((minute) => sum(minute.counts))))}${gap}`);
}

async function follow() {
  const { title, cameras } = await api("counts");
  setText(byId("title"), title);
  document.title = `${title} - counter`;
  const all = Object.entries(cameras);
  setText(byId("standing"), `${all.filter(([, camera]) => camera.up).length} of ${all.length} counting`);
  for (const [name, camera] of all) showCamera(cards.get(name) ?? newCard(name, camera), camera);
  for (const [name, camera] of all) {
    const card = cards.get(name);
    if (!camera.health) setText(card.hour, ""), (card.hourDue = 0); // its last hour is not the clock's
    else if (Date.now() >= card.hourDue) await showHour(card, camera).catch(() => setText(card.hour, ""));
  }
}

for (;; await pause(2000)) {
  if (document.hidden && cards.size) continue;
  const failure = await follow().then(() => "", (error) => error.message);
  complain(failure);
  byId("cameras").classList.toggle("stale", Boolean(failure));
}
