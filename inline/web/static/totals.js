import { table } from "./dom.js";

function manualCell(total) {
  const decided = [
    total.decided_pass && `${total.decided_pass} passed`,
    total.decided_reject && `${total.decided_reject} rejected`,
  ].filter(Boolean);
  return decided.length ? `${total.manual} (${decided.join(", ")})` : total.manual;
}

/** Rows of /yield, with a column for the lot if they are by lot. */
export function totalsTable(totals) {
  const isByLot = totals.some((total) => total.lot);
  const isWeighed = totals.some((total) => total.kg);
  const heads = [...(isByLot ? ["Lot"] : []), "Product", "Parts", "Pass", "Reject", "Manual", "To review"];
  const rows = totals.map((total) => [
    ...(isByLot ? [total.lot || "None"] : []),
    total.product || "Not named",
    total.boxes,
    total.pass,
    total.reject,
    manualCell(total),
    total.undecided,
    ...(isWeighed ? [total.kg, total.yield_pct] : []),
  ]);
  return table("Totals", isWeighed ? [...heads, "Weight (kg)", "Yield (%)"] : heads, rows, "No part has come.");
}
