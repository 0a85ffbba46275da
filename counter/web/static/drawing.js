// The shapes being edited, with their history. Points are fractions of the frame.

const LEGS = { N: "north", E: "east", S: "south", W: "west" };
const GIVEN_NAME = /^(north|east|south|west|line)( \d+)?$/; // not one that the user thought of
const HISTORY = 500;

const rounded = (value) => Math.round(value * 1e4) / 1e4;
export const fraction = (value) => rounded(Math.min(1, Math.max(0, value)));
export const middle = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

export class Drawing extends EventTarget {
  shapes = [];
  chosen = null;
  corner = null; // of the chosen shape
  renewals = 0; // how often the shapes have been replaced by new objects, perhaps equal ones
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
    this.renewals++;
    this.choose(null);
  }

  choose(shape, corner = null) {
    [this.chosen, this.corner] = [shape, corner];
    this.changed();
  }

  add(tool, points, details) {
    const kind = tool === "leg" ? "line" : tool;
    const shape = { kind, name: kind === "line" || kind === "zone" ? this.#freeName(kind) : "", points, leg: "", ...details };
    this.shapes.push(shape);
    [this.chosen, this.corner] = [shape, null];
    this.settle();
    return shape;
  }

  // Unlike `load`, it can be undone.
  replace(shapes) {
    [this.shapes, this.chosen] = [structuredClone(shapes), null];
    this.renewals++;
    this.settle();
  }

  get legs() { return this.shapes.filter((shape) => shape.leg); }

  // Gives lines their compass points, or "" for none, as a part of the last step. A name that was only given follows.
  setLegs(points) {
    const renamed = [...points.keys()].filter((shape) => GIVEN_NAME.test(shape.name));
    for (const shape of renamed) shape.name = "";
    for (const [shape, leg] of points) shape.leg = leg;
    for (const shape of renamed) shape.name = this.#freeName(LEGS[shape.leg] ?? "line");
    this.#settled = JSON.stringify(this.shapes);
    this.changed();
  }

  get canRemoveCorner() {
    return this.corner != null && ["zone", "ignore"].includes(this.chosen?.kind) && this.chosen.points.length > 3;
  }

  removeCorner() {
    if (!this.canRemoveCorner) return;
    this.chosen.points.splice(this.corner, 1);
    this.corner = null;
    this.settle();
  }

  remove(shape) {
    this.shapes = this.shapes.filter((other) => other !== shape);
    this.chosen = null;
    this.settle();
  }

  // Such a line's "in" is into the junction however it is drawn, so flipping it would change only the CSV files.
  facesJunction(shape) { return Boolean(shape.leg) && this.legs.length > 1; }

  flip(shape) {
    if (this.facesJunction(shape)) return;
    shape.points.reverse();
    this.settle();
  }

  // Moves one corner, or with none the whole shape, which keeps its form at the frame's edge. The ground may
  // have been typed with a corner outside the frame.
  move(shape, corner, from, step) {
    const moving = corner == null ? from : [from[corner]];
    const allowed = step.map((by, axis) => {
      const places = moving.map((point) => point[axis]);
      return Math.min(1 - Math.min(1, Math.max(...places)), Math.max(-Math.max(0, Math.min(...places)), by));
    });
    shape.points = from.map((point) =>
      moving.includes(point) ? point.map((value, axis) => rounded(value + allowed[axis])) : point);
    this.changed();
  }

  splitSide(shape, side) {
    const ends = [shape.points[side], shape.points[(side + 1) % shape.points.length]];
    shape.points.splice(side + 1, 0, middle(ends).map(fraction));
  }

  #freeName(stem) {
    for (let number = 1; ; number++) {
      const name = number > 1 ? `${stem} ${number}` : stem;
      if (!this.shapes.some((shape) => shape.name === name)) return name;
    }
  }
}
