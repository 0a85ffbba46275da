// Sets the parts of the report: see report/document.py.
import { byId, html, paragraphs } from "./page.js";

export const SETTERS = {
  heading: () => [], // the section's button says it
  paragraph: ({ text }) => [html("p", {}, text)],
  notice: ({ title, items }) => [html("h2", { class: "warning" }, title), ...paragraphs(items)],
  cards: ({ items }) => [html("ul", { class: "cards" }, items.map(([name, value, counts]) =>
    html("li", {}, html("strong", {}, value), html("span", {}, name), html("span", { class: "quiet" }, counts))))],
  facts: ({ items }) => items.map(([label, text]) => html("p", { class: "fact quiet" }, html("b", {}, `${label}: `), text)),
  beside: ({ charts }) => setParts(charts),
  table: (part) => titled(part, html("div", { class: "scroll" }, table(part))),
  chart: (part) => titled(part, chart(part)),
};

export const setParts = (parts) => parts.flatMap((part) => SETTERS[part.kind](part));

export function showParts(parts) {
  const earlier = [...byId("parts").querySelectorAll("img")];
  byId("parts").replaceChildren(...setParts(parts));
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
