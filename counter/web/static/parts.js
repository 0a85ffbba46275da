// Sets the parts of a section of the report: see report/document.py.
import { byId, html } from "./page.js";

const SETTERS = {
  heading: () => [], // the section's button says it
  paragraph: ({ text }) => [html("p", {}, text)],
  table: (part) => titled(part, html("div", { class: "scroll" }, table(part))),
  chart: (part) => titled(part, chart(part)),
};

export function showParts(parts) {
  const earlier = [...byId("parts").querySelectorAll("img")];
  byId("parts").replaceChildren(...parts.flatMap((part) => SETTERS[part.kind](part)));
  for (const { src } of earlier) URL.revokeObjectURL(src);
}

const titled = ({ title, caption }, body) => [title && html("h2", {}, title), body, caption && html("p", { class: "quiet" }, caption)];

function table({ headings, rows, labels, groups, total, partial }) {
  const row = (cells, tag, look) => html("tr", { class: look }, cells.map((cell, column) => html(tag, { class: column < labels && "label" }, cell)));
  const above = html("tr", {}, groups.map(([text, colspan]) => html("th", { colspan, class: "group" }, text)));
  return html("table", {},
    html("thead", {}, groups.length > 0 && above, row(headings, "th")),
    html("tbody", {}, rows.map((cells, index) => row(cells, "td", partial.includes(index) && "partial")), total.length > 0 && row(total, "td", "total")));
}

// As a picture, it can hold no script.
function chart({ svg, narrow, title }) {
  const drawn = (byId("numbers").clientWidth < 560 && narrow) || svg;
  return html("img", { alt: title, src: URL.createObjectURL(new Blob([drawn], { type: "image/svg+xml" })) });
}
