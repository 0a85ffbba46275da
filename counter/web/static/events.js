// The events behind one number, as cards that show the video and take corrections.
import { heading } from "./numbers.js";
import { api, byId, fill, html, options } from "./page.js";
import * as player from "./player.js";
import { change, following, state } from "./state.js";

export let opened = null; // the number's query
let wanted = 1; // cards, at least
let shapes, loading;
let pictures = Date.now(); // keeps one run's thumbnails, which are cached, apart from another's

export function open(query, drawn) {
  [opened, shapes, wanted] = [query, drawn, 1];
  if (!query) pictures = Date.now();
  return update.afresh();
}

export const update = following(() => [opened, wanted, state.run.folder, state.run.revision], async () => {
  const [query, cards] = [JSON.parse(opened), []];
  let found = { total: 0 };
  while (query && cards.length < wanted) {
    found = await api(`events?${new URLSearchParams({ ...query, offset: cards.length })}`);
    cards.push(...found.events.map(card));
    if (cards.length >= found.total || !found.events.length) break;
  }
  byId("events").replaceChildren(...cards);
  byId("more").hidden = cards.length >= found.total;
  const order = found.capped ? `Of the last ${found.total.toLocaleString("en")}, doubtful` : "Doubtful";
  fill(byId("events-title"), query && [...heading(query), query.class_name ? `, ${query.class_name}` : "",
    found.capped ? " " : `: ${found.total} `, html("span", { class: "quiet" }, `${order} ones come first.`)]);
  loadThumbnails();
});

export function correct(fix) {
  return change("The correction was not made", "corrections", { run: state.run.folder, ...fix });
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
    player.mark(shapes.find((shape) => shape.name === name), event);
    return player.seek(time_s);
  };
  const source = `thumbnail.jpg?${new URLSearchParams({ time_s, track, v: pictures })}`;
  const button = (text, fix) => html("button", { "data-once": "", onclick: () => correct(fix) }, text);
  const reclass = async ({ target }) => {
    if (!(await correct({ action: "reclass", track, class_name: target.value }))) target.value = event.class_name;
  };
  const item = html("li", {},
    html("button", { class: "thumb", "aria-label": `Show the video at ${event.when}`, onclick },
      html("img", { "data-source": source, alt: "" })),
    html("span", {}, `${event.when} #${track}`),
    event.speed && html("span", {}, event.speed),
    html("span", { class: "warning" }, added || track < 0 ? "added by eye" : event.review_reasons.join(", ")),
    html("select", { "aria-label": "Class", onchange: reclass }, options(state.run.classes, event.class_name)),
    added ? button("Take back", { action: "undo", id: added }) : [
      (kind === "line" || kind === "zone") && button("Reject", { action: "reject", time_s, track, name, direction }),
      button("Not a road user", { action: "drop", track }),
    ]);
  return item;
}

byId("more").onclick = () => {
  wanted = byId("events").children.length + 1;
  update();
};
