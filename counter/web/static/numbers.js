// The Check page's tables, for the chosen days. Each count is a button that opens its events.
import { byId, directionWord, fill, fillTable, html, named } from "./page.js";
import { state } from "./state.js";

const GROUPS = {
  line: "Line crossings",
  zone: "Zones",
  movement: "Turning movements",
  crosswalk: "Crosswalks",
  total: "Parked included",
};
const grouped = (count) => count.toLocaleString("en");

export function heading({ kind, name, direction }) {
  if (kind === "total") return ["Tracks"];
  return named(name, kind === "zone" ? { in: "entered", out: "left" }[direction] : directionWord(state.run, name, direction));
}

// `opened` is the query of the number whose events are shown. A click gives one to `open`.
export function showNumbers(table, opened, open) {
  function number(count, { kind, name, direction }, narrowed) {
    const value = JSON.stringify({ kind, name, direction, from_s: table.from_s, to_s: table.to_s, ...narrowed });
    return html("button", { value, class: !count && "zero", "aria-pressed": value === opened ? "true" : null, onclick: () => open(value) }, grouped(count));
  }
  fill(byId("headline"), table.headline.map(([name, value, counts]) =>
    html("li", {}, html("strong", {}, value), html("span", {}, name), html("span", { class: "quiet" }, counts))));
  fill(byId("facts"), table.facts.map(([label, text]) => html("p", {}, html("b", {}, `${label}: `), text)));
  showSums(table, number);
  fillTable(byId("intervals"), ["From", "observed", ...table.flows.map(heading)], table.intervals.map((row) => [
    row.start,
    `${Math.floor(row.coverage * 100)}%`,
    ...table.flows.map((flow, index) =>
      (row.coverage || row.counts[index] ? number(row.counts[index], flow, { from_s: row.from_s, to_s: row.to_s }) : "")),
  ]));
  byId("paging").hidden = table.pages < 2;
  [byId("earlier").disabled, byId("later").disabled] = [table.page === 0, table.page === table.pages - 1];
}

function showSums({ classes, sums }, number) {
  fill(byId("sums"), Object.entries(GROUPS).map(([group, title]) => {
    const flows = sums.filter((flow) => flow.group === group);
    const columns = [...classes.entries()].filter(([index]) => flows.some(({ counts }) => counts[index]));
    const table = html("table");
    fillTable(table, [title, ...columns.map(([, name]) => name), "all"], flows.map((flow) => [
      heading(flow),
      ...columns.map(([index, class_name]) => (flow.counts[index] === null ? "" : number(flow.counts[index], flow, { class_name }))),
      number(flow.counts.reduce((sum, count) => sum + count, 0), flow),
    ]));
    return flows.length > 0 && table;
  }));
}
