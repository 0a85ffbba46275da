// Draws the shapes over the frame, and turns mouse, touch and keys into changes to them.
import { fraction, middle } from "./drawing.js";
import { byId, svg } from "./page.js";

const SLIP = 6; // pixels that a pointer may move and still have tapped
const REACH = 16; // pixels within which a tap is on a corner
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CORNERS = { line: 2, leg: 2, ground: 4 }; // an area has any number
const UNNAMED = { ignore: "ignored area", ground: "ground" };
const rectangle = ([x1, y1], [x2, y2]) => [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];

export class Canvas {
  tool = null;
  corners = []; // of the shape being drawn
  grid = []; // lines on the ground
  caption = () => "";
  add = () => {}; // given the tool and the points of each shape that is finished
  isReversed = () => false; // whether a leg was drawn with its stored `in` leading out of the junction
  #node = byId("canvas");
  #press = null;
  #pointer = null;

  constructor(drawing) {
    this.drawing = drawing;
    const node = this.#node;
    node.onpointerdown = (event) => event.isPrimary && event.button === 0 && this.#down(event);
    node.onpointermove = (event) => event.isPrimary && this.#move(event);
    node.onpointerup = (event) => event.isPrimary && this.#press && this.#up(event);
    node.onpointercancel = () => { this.#press = null; drawing.settle(); };
    node.ondblclick = () => drawing.removeCorner();
    node.onkeydown = (event) => this.#key(event);
    node.addEventListener("focusin", (event) => {
      const { shape, part, corner } = this.#part(event.target);
      const chosen = part === "corner" ? corner : null;
      if (shape && (shape !== drawing.chosen || chosen !== drawing.corner)) drawing.choose(shape, chosen);
    });
    new ResizeObserver(() => this.render()).observe(node.parentNode);
  }

  take(tool) {
    [this.tool, this.corners, this.#pointer] = [tool, [], null];
    if (tool) this.#node.focus({ preventScroll: true });
    this.drawing.changed();
  }

  get canFinish() { return this.corners.length >= (CORNERS[this.tool] ?? 3); }

  takeBackCorner() {
    this.corners.pop();
    this.drawing.changed();
  }

  // With no corner placed yet, the shape is put in the middle.
  finishByKey() {
    if (!this.corners.length) this.corners = this.#drawsLine ? [[0.3, 0.5], [0.7, 0.5]] : rectangle([0.35, 0.35], [0.65, 0.65]);
    this.finish();
  }

  finish(points = this.corners) {
    this.corners = points;
    if (!this.canFinish) return;
    const tool = this.tool;
    [this.tool, this.corners, this.#pointer] = [null, [], null];
    this.add(tool, points);
    this.#focus({ index: this.drawing.shapes.length - 1, part: "whole" });
  }

  render() {
    const held = this.#node.contains(document.activeElement) && document.activeElement.dataset;
    const { shapes, chosen } = this.drawing;
    const groups = shapes.map((shape, index) => this.#group(shape, index, shape === chosen));
    // All bodies lie under all handles, and areas under lines, so that nothing is out of reach.
    const bodies = ["ground", "ignore", "zone", "line"].flatMap((kind) =>
      groups.filter((_, index) => shapes[index].kind === kind).map(([body]) => body));
    this.#show([this.#grid(), ...bodies, ...groups.flatMap(([, ...above]) => above), this.#sketch()]);
    this.#node.classList.toggle("drawing", Boolean(this.tool));
    if (held?.part) this.#focus(held);
  }

  // Counts arrive at any moment, and must not take away a handle that has the focus or is about to be pressed.
  #show(layers) {
    const shown = [...this.#node.children];
    for (const spare of shown.splice(layers.length)) spare.remove();
    shown.forEach((layer, index) => layer.isEqualNode(layers[index]) || layer.replaceWith(layers[index]));
    this.#node.append(...layers.slice(shown.length));
  }

  get #drawsLine() { return CORNERS[this.tool] === 2; }
  #pixels([x, y]) { return [x * this.#node.clientWidth, y * this.#node.clientHeight]; }
  #apart(a, b) { return Math.hypot(...this.#pixels([a[0] - b[0], a[1] - b[1]])); }

  #place(event) {
    const box = this.#node.getBoundingClientRect();
    return [fraction((event.clientX - box.left) / box.width), fraction((event.clientY - box.top) / box.height)];
  }

  #part({ dataset: { index, part, corner } }) {
    return { shape: this.drawing.shapes[index], part, corner: corner ? Number(corner) : null };
  }

  #focus({ index, part, corner }) {
    const still = this.drawing.chosen && this.drawing.shapes[index] === this.drawing.chosen;
    const selector = `[data-index="${index}"][data-part="${part}"]${corner ? `[data-corner="${corner}"]` : ""}`;
    ((still && this.#node.querySelector(selector)) || this.#node).focus({ preventScroll: true });
  }

  #down(event) {
    event.preventDefault();
    const at = this.#place(event);
    let { shape, part, corner } = this.#part(event.target);
    const { dataset } = event.target;
    this.#node.setPointerCapture(event.pointerId);
    if (part === "split") this.drawing.splitSide(shape, corner++);
    this.#press = { at, shape, part, corner, from: shape?.points };
    if (!this.tool) this.drawing.choose(shape ?? null, part === "corner" ? corner : null);
    this.#focus(dataset);
  }

  #move(event) {
    const [press, at] = [this.#press, (this.#pointer = this.#place(event))];
    if (press && this.#apart(at, press.at) > SLIP) press.dragged = true;
    if (this.tool) this.render();
    else if (press?.shape && press.dragged) {
      this.drawing.move(press.shape, press.corner, press.from, [at[0] - press.at[0], at[1] - press.at[1]]);
    }
  }

  #up(event) {
    const [press, at, corners] = [this.#press, this.#place(event), this.corners];
    this.#press = null;
    if (!this.tool) return press.part === "flip" && !press.dragged ? this.drawing.flip(press.shape) : this.drawing.settle();
    if (!corners.length && this.#apart(at, press.at) > REACH) {
      return this.finish(this.#drawsLine ? [press.at, at] : rectangle(press.at, at));
    }
    if (corners.length && [corners[0], corners.at(-1)].some((corner) => this.#apart(corner, at) < REACH)) return this.finish();
    corners.push(at);
    return corners.length === CORNERS[this.tool] ? this.finish() : this.drawing.changed();
  }

  #key(event) {
    const { shape, part, corner } = this.#part(event.target);
    const pressed = event.key === "Enter" || event.key === " ";
    if (this.tool || !shape) return;
    if (ARROWS[event.key]) {
      const step = ARROWS[event.key].map((by) => by * (event.shiftKey ? 0.05 : 0.005));
      this.drawing.move(shape, part === "corner" ? corner : null, shape.points, step);
    } else if (pressed && part === "flip") this.drawing.flip(shape);
    else if (pressed && part === "split") this.drawing.splitSide(shape, corner);
    else if (event.key !== "Delete" && event.key !== "Backspace") return;
    else if (this.drawing.canRemoveCorner) this.drawing.removeCorner();
    else this.drawing.remove(shape);
    event.preventDefault();
    this.drawing.settle();
  }

  #group(shape, index, isChosen) {
    const points = shape.points.map((point) => this.#pixels(point));
    const [x, y] = middle(points);
    const name = UNNAMED[shape.kind] ?? shape.name;
    const style = { class: `${shape.kind}${isChosen ? " chosen" : ""}` };
    const grip = (part, label, corner) =>
      ({ class: "grip", tabindex: 0, role: "button", "aria-label": label, "data-index": index, "data-part": part, "data-corner": corner });
    const handle = ([cx, cy], look, part, label, corner) => [
      look && svg("circle", { cx, cy, r: part === "split" ? 4 : 6, class: look }),
      svg("circle", { cx, cy, r: 5, ...grip(part, label, corner) }),
    ];
    const body = svg("g", style, svg("polygon", { points, class: "outline" }), svg("polygon", { points, ...grip("whole", `Move ${name}`) }));
    const handles = svg("g", style);
    const sides = points.map((point, side) => middle([point, points[(side + 1) % points.length]]));
    let label = [x, y];
    if (shape.kind === "line") {
      const [[x1, y1], [x2, y2]] = points;
      const angle = Math.atan2(y2 - y1, x2 - x1) + (this.isReversed(shape) ? Math.PI : 0);
      const inward = (by) => [x - by * Math.sin(angle), y + by * Math.cos(angle)];
      const transform = `translate(${x} ${y}) rotate(${(angle * 180) / Math.PI})`;
      handles.append(svg("path", { d: "M-2 0v22h-8l10 17l10-17h-8v-22z", class: "arrow", transform }));
      handles.append(svg("text", { x: inward(51)[0], y: inward(51)[1] + 5 }, "in"));
      handles.append(handle(inward(30), null, "flip", `Flip ${name}`)[1]);
      const top = y1 < y2 ? points[0] : points[1];
      label = Math.abs(y2 - y1) > Math.abs(x2 - x1) / 3 ? [top[0], top[1] - 32] : inward(-32);
    } else if (shape.kind === "ground") {
      const measures = [["width", shape.width_m], ["length", shape.length_m]].map(([word, metres]) => (metres ? `${word} ${metres} m` : word));
      handles.append(...measures.map((text, side) => svg("text", { x: sides[side][0], y: sides[side][1] + 5 }, text)));
    } else if (isChosen) {
      handles.append(...sides.flatMap((point, side) => handle(point, "dot middle", "split", `Add a corner to ${name}`, side)));
    }
    const dot = (corner) => (isChosen && corner === this.drawing.corner ? "dot held" : "dot");
    handles.append(...points.flatMap((point, corner) => handle(point, dot(corner), "corner", `Point ${corner + 1} of ${name}`, corner)));
    const within = (value, margin, size) => Math.max(margin, Math.min(value, size - margin));
    const [left, top] = [within(label[0], 45, this.#node.clientWidth), within(label[1], 20, this.#node.clientHeight)];
    const words = [svg("text", { x: left, y: top - 2 }, name), svg("text", { x: left, y: top + 15 }, this.caption(shape))];
    return [body, handles, svg("g", style, shape.kind !== "ground" && words)];
  }

  // An inner svg cuts the grid off at the frame's edge.
  #grid() {
    const d = this.grid.map((ends) => `M${ends.map((end) => this.#pixels(end)).join("L")}`).join("");
    return svg("svg", { class: "ground" }, svg("path", { d, class: "grid" }));
  }

  #sketch() {
    let corners = [...this.corners, ...(this.#pointer ? [this.#pointer] : [])];
    if (this.#press?.dragged && !this.corners.length) {
      corners = this.#drawsLine ? [this.#press.at, this.#pointer] : rectangle(this.#press.at, this.#pointer);
    }
    const points = this.tool ? corners.map((point) => this.#pixels(point)) : [];
    return svg("g", { class: this.#drawsLine ? "line" : this.tool }, svg("polygon", { points, class: "outline" }),
      points.map(([cx, cy]) => svg("circle", { cx, cy, r: 5, class: "dot" })));
  }
}
