// The Draw page: its tools, the list of shapes, their counts over the stored paths, and saving.
import { Canvas } from "./canvas.js";
import { Drawing } from "./drawing.js";
import { api, byId, colourOf, elapsed, html, showPicture } from "./page.js";

const KEYS = { l: "line", j: "leg", z: "zone", i: "ignore" };
const LEGS = { "": "No leg", N: "North leg", E: "East leg", S: "South leg", W: "West leg" };
const AREA = "Drag a rectangle, or click each corner and then the first again. Enter places one in the middle.";
const HINTS = {
  line: "Drag across the road, or click both ends. Enter places one in the middle.",
  leg: "Drag across one leg of the junction, from kerb to kerb. Up is taken as north; check its compass point in the list.",
  zone: AREA,
  ignore: `Nobody standing here is tracked. ${AREA}`,
  null: "Drag a shape or its points; click an arrow to flip it. Keys: L, J, Z, I draw; Tab and arrows move; F flips; Delete.",
};

const drawing = new Drawing();
const canvas = new Canvas(drawing);
const counts = new WeakMap();
const rows = new WeakMap();
let reversed = new Set(); // legs whose stored `in` leads out of the junction
let proposed = [];
let state, version, saved, previewed, previewing;

const unsaved = () => saved !== undefined && saved !== JSON.stringify(drawing.shapes);

export async function open(now) {
  state = now;
  byId("count").hidden = !state.can_count;
  byId("count").textContent = state.counting ? "Save and start a new count" : "Save and count";
  byId("frame-choice").hidden = !state.footage_s;
  byId("frame-time").max = Math.max(0, state.footage_s - 0.5);
  await Promise.all([showFrame(), loadShapes(), state.run && showPaths(), loadProposal()]);
}

async function loadProposal() {
  proposed = (await api("proposal")).shapes.filter((shape) => shape.kind !== "ignore");
  drawing.changed();
}

const showFrame = () => showPicture(byId("frame"), `frame.jpg?time_s=${byId("frame-time").value}`);

async function loadShapes() {
  const site = await api("site");
  if (unsaved() || site.version === version) return;
  [version, saved] = [site.version, JSON.stringify(site.shapes)];
  drawing.load(site.shapes);
}

async function showPaths() {
  const { paths, until_s } = await api("paths");
  const [node, [width, height]] = [byId("paths"), state.run.size];
  [node.width, node.height] = [1600, (1600 * height) / width];
  const pen = Object.assign(node.getContext("2d"), { lineWidth: 3, globalAlpha: paths.length > 200 ? 0.35 : 0.9 });
  node.classList.toggle("drawn", paths.length > 0);
  for (const path of paths) {
    pen.strokeStyle = colourOf(path.class);
    pen.beginPath();
    for (const [x, y] of path.points) pen.lineTo(x * node.width, y * node.height);
    pen.stroke();
  }
  byId("preview-note").textContent = `Counts are over ${until_s ? `the first ${elapsed(until_s)} of ` : ""}the stored `
    + "paths, before corrections. Ignored areas act on a new count only.";
  previewed = null;
  await preview();
}

// One request at a time, always for the newest drawing, so a slow answer never queues up behind a drag.
async function preview() {
  if (previewing || previewed === JSON.stringify(drawing.shapes)) return;
  const shapes = [...drawing.shapes];
  [previewing, previewed] = [true, JSON.stringify(shapes)];
  const answer = await api("preview", { shapes }).finally(() => (previewing = false));
  shapes.forEach((shape, index) => counts.set(shape, answer.counts[index]));
  reversed = new Set(shapes.filter((shape) => answer.reversed_lines.includes(shape.name)));
  byId("warnings").replaceChildren(...answer.warnings.map((text) => html("p", {}, text)));
  drawing.changed();
}

canvas.isReversed = (shape) => reversed.has(shape);
canvas.caption = (shape) => {
  const count = counts.get(shape);
  if (!count) return "";
  const [inward, outward] = reversed.has(shape) ? [count.out, count.in] : [count.in, count.out];
  return shape.kind === "line" ? `in ${inward} · out ${outward}` : `entered ${count.in}`;
};

function newRow(shape) {
  const set = (key) => ({ target }) => {
    shape[key] = target.value.trim();
    drawing.settle();
  };
  const isLine = shape.kind === "line";
  const name = { class: "name", "aria-label": "Name", dir: "auto", maxlength: 80, value: shape.name, onchange: set("name") };
  const legs = Object.entries(LEGS).map(([leg, text]) => new Option(text, leg, false, leg === shape.leg));
  const row = html("li", {},
    shape.kind === "ignore" ? "Ignored area" : [html("input", name), html("output", { "aria-live": "off" })],
    isLine && html("select", { "aria-label": "Leg", onchange: set("leg") }, legs),
    isLine && html("button", { class: "flip", onclick: () => drawing.flip(shape) }, "Flip"),
    html("button", { onclick: () => drawing.remove(shape) }, "Delete"));
  row.addEventListener("focusin", () => drawing.choose(shape));
  return row;
}

function showList() {
  const list = byId("shapes");
  const wanted = drawing.shapes.map((shape) => {
    if (!rows.has(shape)) rows.set(shape, newRow(shape));
    const row = rows.get(shape);
    row.className = `${shape.kind}${shape === drawing.chosen ? " chosen" : ""}`;
    row.querySelector("output")?.replaceChildren(canvas.caption(shape));
    row.querySelector(".flip")?.toggleAttribute("hidden", drawing.facesJunction(shape));
    return row;
  });
  // Rows that stay are left in place, as one may be being typed in.
  for (const row of [...list.children]) if (!wanted.includes(row)) row.remove();
  list.append(...wanted.filter((row) => !row.isConnected));
}

drawing.addEventListener("change", () => {
  canvas.render();
  showList();
  for (const button of document.querySelectorAll("[data-tool]")) button.ariaPressed = button.dataset.tool === canvas.tool;
  const hint = !drawing.shapes.length && !canvas.tool ? "Choose Line, then drag across the road." : HINTS[canvas.tool];
  if (byId("hint").textContent !== hint) byId("hint").textContent = hint;
  byId("offer").hidden = !proposed.length || drawing.shapes.some((shape) => shape.kind !== "ignore");
  byId("finish").hidden = canvas.corners.length < 3;
  byId("undo").disabled = !drawing.canUndo;
  byId("redo").disabled = !drawing.canRedo;
  if (unsaved()) byId("saved").textContent = `Not saved yet to ${state.site_file}.`;
  else if (byId("saved").textContent.startsWith("Not")) byId("saved").textContent = "";
  preview();
});

async function save() {
  document.activeElement.dispatchEvent(new Event("change")); // a name that is still being typed
  const sent = JSON.stringify(drawing.shapes);
  const answer = await api("site", { shapes: drawing.shapes, version }, "PUT");
  [version, saved] = [answer.version, sent];
  const next = answer.command ? ["To count the run again with it:", html("code", {}, answer.command)]
    : [answer.note ?? (state.counting ? "The count in progress keeps the lines that it started with." : "")];
  byId("saved").replaceChildren(`Saved to ${state.site_file}. `, ...next);
}

function undo(backward) {
  previewed = null; // the shapes that come back are new objects
  if (backward) drawing.undo();
  else drawing.redo();
}

for (const button of document.querySelectorAll("[data-tool]")) {
  button.onclick = () => canvas.take(canvas.tool === button.dataset.tool ? null : button.dataset.tool);
}
byId("take-proposal").onclick = () => drawing.addAll(proposed);
byId("finish").onclick = () => canvas.finish();
byId("undo").onclick = () => undo(true);
byId("redo").onclick = () => undo(false);
byId("frame-time").onchange = showFrame;
byId("save").onclick = save;
byId("count").onclick = async () => {
  await save();
  await api("count", {});
  location.hash = "watch";
};
addEventListener("beforeunload", (event) => unsaved() && event.preventDefault());
addEventListener("keydown", (event) => {
  const [key, command] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  if (byId("page-draw").hidden || event.altKey) return;
  if (command && key === "s") save();
  else if (event.target.matches("input.name, select")) return;
  else if (command && (key === "z" || key === "y")) undo(key === "z" && !event.shiftKey);
  else if (command) return;
  else if (key === "escape") canvas.take(null);
  else if (key === "f" && drawing.chosen?.kind === "line") drawing.flip(drawing.chosen);
  else if (Object.hasOwn(KEYS, key)) canvas.take(KEYS[key]);
  else return;
  event.preventDefault();
});
