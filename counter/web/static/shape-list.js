// The list beside the picture, where shapes are named and the ground is measured.
import { byId, html, options } from "./page.js";

const LEGS = { "": "No leg", N: "North leg", E: "East leg", S: "South leg", W: "West leg" };
const UNITS = ["km/h", "mph"];

export class ShapeList {
  #rows = new WeakMap();

  // `caption` gives a shape's count in words, and `chooseLeg` is told a line and the compass point picked for it.
  constructor(drawing, caption, chooseLeg) {
    Object.assign(this, { drawing, caption, chooseLeg });
  }

  render() {
    const [list, { drawing }] = [byId("shapes"), this];
    const wanted = drawing.shapes.map((shape) => {
      if (!this.#rows.has(shape)) this.#rows.set(shape, this.#row(shape));
      const row = this.#rows.get(shape);
      row.className = `${shape.kind}${shape === drawing.chosen ? " chosen" : ""}`;
      row.querySelector("output")?.replaceChildren(this.caption(shape));
      row.querySelector(".flip")?.toggleAttribute("hidden", drawing.facesJunction(shape));
      for (const field of row.querySelectorAll("[name]")) {
        if (!field.matches("input:focus") && shape[field.name] != null) field.value = shape[field.name];
      }
      return row;
    });
    // Rows that stay are left in place, as one may be being typed in.
    for (const row of [...list.children]) if (!wanted.includes(row)) row.remove();
    list.append(...wanted.filter((row) => !row.isConnected));
  }

  #row(shape) {
    const { drawing } = this;
    // Each keystroke counts as drawn, so that Save takes it; only a finished entry is a step to undo.
    const field = (tag, name, attributes, ...children) => html(tag, {
      name,
      oninput: ({ target }) => {
        shape[name] = target.type !== "number" ? target.value.trim() : target.value ? target.valueAsNumber : null;
        drawing.changed();
      },
      onchange: () => drawing.settle(),
      ...attributes,
    }, ...children);
    const number = (label, name) => html("label", {}, label, field("input", name, { type: "number", min: 0, step: "any" }));
    const named = () => [
      field("input", "name", { class: "name", "aria-label": "Name", dir: "auto", maxlength: 80 }),
      html("output", { "aria-live": "off" }),
    ];
    const parts = {
      line: () => [
        ...named(),
        html("select", { name: "leg", "aria-label": "Leg", onchange: ({ target }) => this.chooseLeg(shape, target.value) },
          Object.entries(LEGS).map(([leg, text]) => new Option(text, leg))),
        html("button", { class: "flip", onclick: () => drawing.flip(shape) }, "Flip"),
      ],
      zone: named,
      ignore: () => ["Ignored area"],
      ground: () => [
        number("Width, m", "width_m"),
        number("Length, m", "length_m"),
        number("Speed limit", "speed_limit"),
        html("label", {}, "Units", field("select", "units", {}, options(UNITS))),
        html("output", { "aria-live": "off" }),
      ],
    }[shape.kind]();
    const row = html("li", {}, parts, html("button", { "data-once": "", onclick: () => drawing.remove(shape) }, "Delete"));
    row.addEventListener("focusin", () => drawing.chosen === shape || drawing.choose(shape));
    return row;
  }
}
