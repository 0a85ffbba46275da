// The Check page: the run's numbers, the events behind each, and corrections.
import { api, byId, directionWord, fillTable, html, named, options } from "./page.js";
import * as player from "./player.js";
import * as spot from "./spot.js";

let run, table, pictures, loading;
let page = -1;
let opened = null; // the query of the number whose events are shown
let listed = 0; // counts the listings, so that a late answer is not shown

export async function open(state) {
  if (state.run.folder !== run?.folder) [opened, page, pictures] = [null, -1, Date.now()];
  run = state.run;
  await refresh();
  const flows = table.shapes.flatMap(({ kind, name }) =>
    ({ line: ["in", "out"], zone: ["in"], ignore: [] })[kind].map((direction) => ({ kind, name, direction })));
  byId("add-flow").replaceChildren(...flows.map((flow) => new Option(`${flow.name} ${directionWord(run, flow.name, flow.direction)}`, JSON.stringify(flow))));
  byId("add-class").replaceChildren(...options(run.classes));
  byId("missed").hidden = !flows.length;
  byId("spot-start").hidden = !flows.some((flow) => flow.kind === "line");
  if (flows.length) byId("add-flow").onchange();
  if (!opened) await player.seek(run.live ? Math.max(0, table.length_s - 10) : 0);
}

export function leave() {
  spot.close();
  player.reset();
}

function heading({ kind, name, direction }) {
  if (kind === "total") return ["Road users"];
  return named(name, kind === "zone" ? { in: "entered", out: "left" }[direction] : directionWord(run, name, direction));
}

function number(count, { kind, name, direction }, narrowed) {
  const query = JSON.stringify({ kind, name, direction, ...narrowed });
  const onclick = async () => {
    opened = query;
    for (const button of document.querySelectorAll("td button")) button.ariaPressed = button.value === opened;
    await listEvents();
    byId("events-title").focus();
  };
  return html("button", { value: query, class: !count && "zero", "aria-pressed": query === opened ? "true" : null, onclick }, count);
}

async function refresh() {
  table = await api(`table?page=${page}`);
  player.setUp(table.length_s, run.size);
  spot.setUp(run, table.shapes, refresh);
  const seen = [...table.classes.entries()].filter(([index]) => table.sums.some(({ counts }) => counts[index]));
  fillTable(byId("sums"), ["", ...seen.map(([, name]) => name), "all"], table.sums.map((flow) => [
    heading(flow),
    ...seen.map(([index, class_name]) => number(flow.counts[index], flow, { class_name })),
    number(flow.counts.reduce((sum, count) => sum + count, 0), flow),
  ]));
  fillTable(byId("intervals"), ["From", "observed", ...table.flows.map(heading)], table.intervals.map((row) => [
    row.start,
    `${Math.floor(row.coverage * 100)}%`,
    ...table.flows.map((flow, index) =>
      row.coverage || row.counts[index] ? number(row.counts[index], flow, { from_s: row.from_s, to_s: row.to_s }) : ""),
  ]));
  byId("paging").hidden = table.pages < 2;
  [byId("earlier").disabled, byId("later").disabled] = [table.page === 0, table.page === table.pages - 1];
  byId("statements").replaceChildren(...table.statements.map((text) => html("p", {}, text)));
  byId("files").replaceChildren(...table.files.map((name) => html("a", { href: `files/${name}`, target: "_blank" }, name)));
  byId("corrections-title").textContent = `Corrections (${table.corrections.length})`;
  byId("corrections").replaceChildren(...table.corrections.slice(-200).reverse().map((fix) => html("li", {},
    html("span", {}, `${fix.when} `, inWords(fix)),
    html("button", { onclick: () => correct({ action: "undo", id: fix.id }) }, "Undo"))));
  await listEvents();
}

function inWords({ action, track, class_name, name, direction }) {
  if (action === "drop") return `removed #${track}`;
  if (action === "reclass") return `made #${track} a ${class_name}`;
  return [action === "add" ? `added a ${class_name}: ` : `rejected #${track}: `, ...named(name, directionWord(run, name, direction))];
}

// Shows the opened number's events afresh, as many as before; or with `more`, the next page of them.
async function listEvents(more = false) {
  const [mine, list] = [++listed, byId("events")];
  const least = more ? list.children.length + 1 : list.dataset.query === opened ? list.children.length : 0;
  const cards = more ? [...list.children] : [];
  const query = JSON.parse(opened);
  let total = 0;
  while (query) {
    const found = await api(`events?${new URLSearchParams({ ...query, offset: cards.length })}`);
    if (mine !== listed) return;
    cards.push(...found.events.map(card));
    total = found.total;
    if (cards.length >= Math.min(least, total) || !found.events.length) break;
  }
  list.dataset.query = opened;
  list.replaceChildren(...cards);
  loadThumbnails();
  byId("more").hidden = cards.length >= total;
  byId("events-title").replaceChildren(...(query ? [...heading(query), query.class_name ? `, ${query.class_name}` : "",
    `: ${total} `, html("span", { class: "quiet" }, "Doubtful ones come first.")] : []));
}

// One at a time: a browser has only six connections, and a click must not wait behind two dozen pictures.
async function loadThumbnails() {
  if (loading) return;
  loading = true;
  for (let image; (image = byId("events").querySelector("img:not([src])")); ) {
    const done = new Promise((resolve) => (image.onload = image.onerror = resolve));
    image.src = image.dataset.source;
    if ((await done).type === "error") image.replaceWith("No picture");
  }
  loading = false;
}

function card(event) {
  const { time_s, track, kind, name, direction, added } = event;
  const onclick = () => {
    for (const other of byId("events").children) other.classList.toggle("chosen", other === item);
    player.mark(table.shapes.find((shape) => shape.name === name), event);
    return player.seek(time_s);
  };
  const source = `thumbnail.jpg?${new URLSearchParams({ time_s, track, v: pictures })}`;
  const button = (text, fix) => html("button", { onclick: () => correct(fix) }, text);
  const reclass = ({ target }) => correct({ action: "reclass", track, class_name: target.value });
  const item = html("li", {},
    html("button", { class: "thumb", "aria-label": `Show the video at ${event.when}`, onclick },
      html("img", { "data-source": source, alt: "" })),
    html("span", {}, `${event.when} #${track}`),
    html("span", { class: "warning" }, added || track < 0 ? "added by eye" : event.review_reasons.join(", ")),
    html("select", { "aria-label": "Class", onchange: reclass }, options(run.classes, event.class_name)),
    added ? button("Take back", { action: "undo", id: added }) : [
      (kind === "line" || kind === "zone") && button("Reject", { action: "reject", time_s, track, name, direction }),
      button("Not a road user", { action: "drop", track }),
    ]);
  return item;
}

async function correct(fix) {
  await api("corrections", { run: run.folder, ...fix });
  await refresh();
}

const turnPage = (by) => () => {
  page = table.page + by;
  return refresh();
};
byId("earlier").onclick = turnPage(-1);
byId("later").onclick = turnPage(1);
byId("more").onclick = () => listEvents(true);
byId("add-flow").onchange = () => (byId("add-stay-row").hidden = JSON.parse(byId("add-flow").value).kind !== "zone");
byId("add").onsubmit = async (event) => {
  event.preventDefault();
  const { kind, name, direction } = JSON.parse(byId("add-flow").value);
  const [time_s, stay_s, track] = ["time", "stay", "track"].map((key) => Number(byId(`add-${key}`).value));
  const button = byId("add").querySelector("button");
  button.disabled = true; // a double click is one road user
  opened = JSON.stringify({ kind, name, direction });
  await correct({ action: "add", name, direction, time_s, track, class_name: byId("add-class").value, stay_s: kind === "zone" ? stay_s : 0 })
    .finally(() => (button.disabled = false));
  byId("add-track").value = "";
};
