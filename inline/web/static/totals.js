import { lines, table } from "./dom.js";
import { title, withUnit } from "./words.js";

function manualCell(total) {
  const decided = [
    total.decided_pass && `${total.decided_pass} passed`,
    total.decided_reject && `${total.decided_reject} rejected`,
  ].filter(Boolean);
  return decided.length ? `${total.manual} (${decided.join(", ")})` : total.manual;
}

/** The means of the corrected values, over the parts that passed. */
function means(total) {
  const keys = Object.keys(total).filter((key) => `${key}_boxes` in total);
  return keys.map((key) => {
    const name = key.replace("passed_", "");
    const [mean, low, high] = ["", "_low", "_high"].map((end) => total[key + end].toFixed(2));
    return `${title(name)} ${withUnit(name, mean)} (${low} to ${high})`;
  });
}

/** Rows of /yield, with a column for the lot if they are by lot. */
export function totalsTable(totals) {
  const ifAny = (has, ...columns) => (totals.some(has) ? columns : []);
  const columns = [
    ...ifAny((total) => total.lot, ["Lot", (total) => total.lot || "None"]),
    ["Product", (total) => total.product || "Not named"],
    ["Parts", (total) => total.boxes],
    ["Pass", (total) => total.pass],
    ["Reject", (total) => total.reject],
    ["Manual", manualCell],
    ["To review", (total) => total.undecided],
    ...ifAny((total) => total.on_hold, ["On hold", (total) => total.on_hold]),
    ...ifAny((total) => total.kg, ["Weight (kg)", (total) => total.kg], ["Yield (%)", (total) => total.yield_pct]),
    ...ifAny((total) => means(total).length, ["Mean of the passed", (total) => lines(means(total))]),
  ];
  const heads = columns.map(([head]) => head);
  const rows = totals.map((total) => columns.map(([, cell]) => cell(total)));
  return table("Totals", heads, rows, "No part has come.");
}
