// The shapes being edited, with their history. Points are fractions of the frame.

const LEGS = { N: "north", E: "east", S: "south", W: "west" };
const HISTORY = 500;

export const fraction = (value) => Math.round(Math.min(1, Math.max(0, value)) * 1e4) / 1e4;
export const middle = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

export class Drawing extends EventTarget {
  shapes = [];
  chosen = null;
  #settled = "[]";
  #past = [];
  #future = [];

  load(shapes) {
    [this.shapes, this.#settled, this.#past, this.#future] = [shapes, JSON.stringify(shapes), [], []];
    this.choose(null);
  }

  get canUndo() { return this.#past.length > 0; }
  get canRedo() { return this.#future.length > 0; }

  // Every step of a drag is announced, but only `settle` makes a step to undo.
  changed() { this.dispatchEvent(new Event("change")); }

  settle() {
    const now = JSON.stringify(this.shapes);
    if (now !== this.#settled) {
      [this.#past, this.#future, this.#settled] = [[...this.#past.slice(-HISTORY), this.#settled], [], now];
    }
    this.changed();
  }

  undo() { this.#travel(this.#past, this.#future); }
  redo() { this.#travel(this.#future, this.#past); }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.#settled);
    this.#settled = from.pop();
    this.shapes = JSON.parse(this.#settled);
    this.choose(null);
  }

  choose(shape) {
    this.chosen = shape;
    this.changed();
  }

  add(tool, points) {
    const leg = tool === "leg" ? this.#freeLeg(middle(points)) : "";
    const name = tool === "ignore" ? "" : this.#freeName(LEGS[leg] ?? tool);
    this.shapes.push((this.chosen = { kind: tool === "leg" ? "line" : tool, name, points, leg }));
    this.settle();
  }

  addAll(shapes) {
    this.shapes.push(...structuredClone(shapes));
    this.settle();
  }

  remove(shape) {
    this.shapes = this.shapes.filter((other) => other !== shape);
    this.chosen = null;
    this.settle();
  }

  // Such a line's "in" is into the junction however it is drawn, so flipping it would change only the CSV files.
  facesJunction(shape) { return Boolean(shape.leg) && this.shapes.some((other) => other !== shape && other.leg); }

  flip(shape) {
    if (this.facesJunction(shape)) return;
    shape.points.reverse();
    this.settle();
  }

  // Moves one corner, or with none the whole shape, which keeps its form at the frame's edge.
  move(shape, corner, from, step) {
    const moving = corner == null ? from : [from[corner]];
    const allowed = step.map((by, axis) => {
      const places = moving.map((point) => point[axis]);
      return Math.min(1 - Math.max(...places), Math.max(-Math.min(...places), by));
    });
    shape.points = from.map((point) =>
      moving.includes(point) ? point.map((value, axis) => fraction(value + allowed[axis])) : point);
    this.changed();
  }

  splitSide(shape, side) {
    const ends = [shape.points[side], shape.points[(side + 1) % shape.points.length]];
    shape.points.splice(side + 1, 0, middle(ends).map(fraction));
  }

  // Up on the screen is taken for north until the user says otherwise.
  #freeLeg([x, y]) {
    const reach = { N: 0.5 - y, S: y - 0.5, W: 0.5 - x, E: x - 0.5 };
    const free = Object.keys(LEGS).filter((leg) => !this.shapes.some((shape) => shape.leg === leg));
    return free.sort((a, b) => reach[b] - reach[a])[0] ?? "";
  }

  #freeName(stem) {
    for (let number = 1; ; number++) {
      const name = number > 1 ? `${stem} ${number}` : stem;
      if (!this.shapes.some((shape) => shape.name === name)) return name;
    }
  }
}
