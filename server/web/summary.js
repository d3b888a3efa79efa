/** The summary table. Only one page of it is ever in the document. */
import { button, element, fill, hint, labelled, row, scrollingTable, tableRow } from "./dom.js";
import { count, rounded } from "./format.js";
/** @import {Measure, SummaryRow} from "./api.js" */

/** @type {Record<Measure, string>} */
const MEASURES = {
  mean: "Mean",
  sd: "SD",
  mcse_mean: "MCSE",
  q5: "5%",
  q50: "50%",
  q95: "95%",
  ess_bulk: "Bulk ESS",
  ess_tail: "Tail ESS",
  rhat: "R-hat",
};
const measures = /** @type {Measure[]} */ (Object.keys(MEASURES));
const PAGE_ROWS = 20;
const byName = new Intl.Collator("en", { numeric: true }).compare;

/** @param {SummaryRow} variable @param {Measure} measure @param {number} chains */
function measureCell(variable, measure, chains) {
  const value = variable[measure];
  if (typeof value !== "number") return rounded(value);
  /** @param {string} text @param {boolean} isPoor */
  const marked = (text, isPoor) => (isPoor ? element("mark", {}, text) : text);
  if (measure === "rhat")
    return marked(value < 1e3 ? value.toFixed(3) : rounded(value), value > 1.01);
  if (measure.startsWith("ess")) return marked(count(value), value < 100 * chains);
  return rounded(value, variable.sd);
}

/** What is undefined comes last, either way. @param {"name" | Measure} key @param {number} sign */
function comparing(key, sign) {
  /** @param {SummaryRow} variable */
  const place = (variable) => {
    const value = variable[key] ?? "NaN";
    const number = typeof value === "number" ? value : Number(value.replace("Inf", "1e308"));
    return Number.isNaN(number) ? Number.MAX_VALUE : sign * number;
  };
  /** @param {SummaryRow} a @param {SummaryRow} b */
  return (a, b) => (key === "name" ? sign * byName(a.name, b.name) : place(a) - place(b));
}

/**
 * @param {SummaryRow[]} variables
 * @param {number} chains
 * @param {{chosen: Set<string>, choose: (name: string, isWanted: boolean) => void}} plots
 */
export function summaryTable(variables, chains, plots) {
  let [sorted, first] = [variables, 0];
  const body = element("tbody");
  const place = element("span", { className: "hint", role: "status" });
  const filter = element("input", { type: "search", oninput: () => show(0) });
  const previous = button("Previous", () => show(first - PAGE_ROWS));
  const next = button("Next", () => show(first + PAGE_ROWS));

  /** @param {SummaryRow} variable */
  function line(variable) {
    const { name, label } = variable;
    const box = element("input", {
      type: "checkbox",
      checked: plots.chosen.has(name),
      ariaLabel: `Plot ${name}`,
      onchange: () => plots.choose(name, box.checked),
    });
    const level = label && element("span", { className: "hint" }, label);
    return tableRow(
      element("label", { title: variable.kind }, box, name, level),
      ...measures.map((measure) => measureCell(variable, measure, chains)),
    );
  }

  function show(from = first) {
    const wanted = filter.value.trim().toLowerCase();
    const found = sorted.filter((v) => `${v.name} ${v.label ?? ""}`.toLowerCase().includes(wanted));
    const end = Math.min((first = from) + PAGE_ROWS, found.length);
    fill(body, ...found.slice(first, end).map(line));
    fill(place, end ? `${count(first + 1)}–${count(end)} of ${count(found.length)}` : "No match");
    previous.disabled = first === 0;
    next.disabled = end === found.length;
    previous.hidden = next.hidden = variables.length <= PAGE_ROWS;
  }

  /** @param {"name" | Measure} key @param {string} title */
  function heading(key, title) {
    const cell = element("th", {}, button(title, sort));
    function sort() {
      // The worst R-hat is the highest, so that comes first.
      const rises = cell.ariaSort ? cell.ariaSort === "descending" : key !== "rhat";
      for (const other of cells) other.ariaSort = null;
      cell.ariaSort = rises ? "ascending" : "descending";
      sorted = [...variables].sort(comparing(key, rises ? 1 : -1));
      show(0);
    }
    return cell;
  }

  const cells = [heading("name", "Variable"), ...measures.map((m) => heading(m, MEASURES[m]))];
  show();
  const pager = row(place, previous, next);
  const tools = row(labelled("Filter", filter), hint("Tick variables to plot them."));
  return {
    nodes: [
      element("div", { className: "top" }, tools, pager),
      scrollingTable("Summary", element("thead", {}, element("tr", {}, ...cells)), body),
    ],
    redraw: () => show(),
  };
}
