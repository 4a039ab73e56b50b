import { lines, table } from "./dom.js";
import { counted, title, withUnit } from "./words.js";

const MEANS = { passed: "Mean of the passed", sampled: "Mean of all, as samples" };

function manualCell(total) {
  const decided = [
    total.decided_pass && `${total.decided_pass} passed`,
    total.decided_reject && `${total.decided_reject} rejected`,
  ].filter(Boolean);
  return decided.length ? `${total.manual} (${decided.join(", ")})` : total.manual;
}

/** The means of the corrected values, of the kind "passed" or "sampled". */
function means(total, kind) {
  const keys = Object.keys(total).filter((key) => key.startsWith(`${kind}_`) && `${key}_boxes` in total);
  return keys.map((key) => {
    const name = key.replace(`${kind}_`, "");
    const [mean, low, high] = ["", "_low", "_high"].map((end) => total[key + end].toFixed(2));
    return `${title(name)} ${withUnit(name, mean)} (${low} to ${high}), of ${counted(total[`${key}_boxes`], "part")}`;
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
    ...Object.entries(MEANS).flatMap(([kind, head]) =>
      ifAny((total) => means(total, kind).length, [head, (total) => lines(means(total, kind))]),
    ),
  ];
  const heads = columns.map(([head]) => head);
  const rows = totals.map((total) => columns.map(([, cell]) => cell(total)));
  return table("Totals", heads, rows, "No part has come.");
}
