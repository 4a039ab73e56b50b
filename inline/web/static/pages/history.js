import { button, toggle } from "../actions.js";
import { choicesIn, halfTypedDate, rememberChoices } from "../address.js";
import { get, url } from "../api.js";
import { decision } from "../decisions.js";
import { field, folded, h, panel, select, table, warning } from "../dom.js";
import { InputError } from "../forms.js";
import * as live from "../live.js";
import { thumbnail } from "../pictures.js";
import { section, view } from "../sections.js";
import { totalsTable } from "../totals.js";
import { mainMeasurement } from "../trend.js";
import { chip, isValidlyMeasured, partLink, productOf } from "../widgets.js";
import { amount, clock, measurementNames, plain, title } from "../words.js";

const PAGE = 20;
const SEARCH_TIMEOUT_MS = 65_000;
const VERDICTS = ["pass", "reject", "manual", ["undecided", "manual, to review"], ["on_hold", "on hold"]];
const PHONE = "(max-width: 760px)";
const ALL_TIME = "2000-01-01";

/** The station's query for what the form says. */
function queryOf({ since, until, product, verdict, lot, part_id, first_seq, last_seq }) {
  const ofTheVerdict = ["undecided", "on_hold"].includes(verdict) ? { [verdict]: true } : { verdict };
  return { since, until, product, lot, part_id, first_seq, last_seq, ...ofTheVerdict };
}

function productCell({ label, expected_product: expected }) {
  return expected && expected !== label ? `${label ?? "Not named"} (${expected} expected)` : label;
}

function measurementCell(result, chosen) {
  const name = chosen || mainMeasurement(productOf(result));
  if (!isValidlyMeasured(result) || !(name in result.measurements)) return null;
  const value = amount(name, result.measurements[name]);
  return chosen ? value : `${title(name)} ${value}`;
}

function download(path, query) {
  h("a", { href: url(path, query), download: "" }).click();
}

export function history({ choices }) {
  const input = (name, type) => h("input", { name, type, value: choices[name] });
  const names = measurementNames().map((name) => [name, title(name)]);
  const knownProducts = [...new Set([...live.station.products, choices.product].filter(Boolean))];
  const form = h(
    "form.row",
    { onchange: () => turnTo(null), onsubmit: () => false },
    field("From", input("since", "datetime-local")),
    field("To", input("until", "datetime-local")),
    field("Product", select({ name: "product" }, knownProducts, choices.product, "Any")),
    field("Verdict", select({ name: "verdict" }, VERDICTS, choices.verdict, "Any")),
    field("Lot", input("lot", "search")),
    field("Part id", input("part_id", "search")),
    (choices.first_seq || choices.last_seq) && [
      field("From part", input("first_seq", "search")),
      field("To part", input("last_seq", "search")),
    ],
    field("Show", select({ name: "measurement" }, names, choices.measurement, "The one with a limit")),
  );
  let shown = { ...choicesIn(form), before: choices.before };
  let scrollTo = window.history.state?.scrollY ?? null;

  function turnTo(before) {
    shown = { ...choicesIn(form), before };
    rememberChoices(shown);
    parts.update();
    totals.update();
  }

  const reload = () => Promise.all([parts.reload(), totals.reload()]);

  function drawParts({ results }) {
    const rows = results.map((result) => [
      partLink(result.seq),
      result.has_thumbnail ? thumbnail(result) : null,
      clock(result.time),
      h("div", chip(result.verdict), " ", result.on_hold && h("span.chip.manual", "on hold")),
      productCell(result),
      measurementCell(result, shown.measurement),
      plain(result.reason),
      result.lot,
      result.part_id,
      decision(result, reload),
    ]);
    const measured = shown.measurement ? title(shown.measurement) : "Measurement";
    const heads = ["Part", "Picture", "Time", "Verdict", "Product", measured, "Reason", "Lot", "Id", "Decision"];
    const newest = button("Newest", () => (shown.before ? turnTo(null) : reload()));
    const older = results.length === PAGE && button("Older", () => turnTo(results.at(-1).seq));
    if (scrollTo !== null) requestAnimationFrame(scrollBack);
    return [table("Parts", heads, rows, "No part matches.", "cards"), h("div.row", newest, older)];
  }

  function scrollBack() {
    window.scrollTo(0, scrollTo);
    scrollTo = null;
  }

  const parts = section({
    about: () => shown,
    load: (asked) => get("history", { ...queryOf(asked), before: asked.before, limit: PAGE }, SEARCH_TIMEOUT_MS),
    draw: drawParts,
  });
  const totals = section({
    about: () => queryOf(shown),
    load: async (query) => ({ query, ...(await get("yield", { ...query, by: "lot" }, SEARCH_TIMEOUT_MS)) }),
    draw: ({ query, totals: rows }) => [
      h("h2", query.lot || query.since || query.first_seq || query.on_hold ? "Totals" : "Totals of this shift"),
      totalsTable(rows),
    ],
  });

  // An export takes the form as it is now, also with a lot that has only just been typed.
  function exportQuery() {
    const mistake = halfTypedDate(form);
    if (mistake) throw new InputError(`Nothing was exported. ${mistake}`);
    return queryOf(choicesIn(form));
  }

  function exportYield() {
    const query = exportQuery();
    download("yield.csv", { ...query, since: query.since || ALL_TIME, by: query.lot ? "lot" : "shift" });
  }

  function showQueue(isShown) {
    form.elements.verdict.value = isShown ? "undecided" : "";
    turnTo(null);
  }

  const actions = view(
    () => shown.verdict === "undecided",
    (isQueue) => [
      toggle("Review queue", isQueue, () => showQueue(!isQueue)),
      button("Export results", () => download("results.csv", exportQuery())),
      button("Export yield", exportYield),
    ],
    "div.row",
  );
  parts.node.onclick = () => window.history.replaceState({ scrollY }, "");
  const dates = view(
    () => halfTypedDate(form),
    (mistake) => mistake && warning(mistake),
  );
  const filter = folded("Filter", form);
  filter.open = !matchMedia(PHONE).matches || Object.values(queryOf(shown)).some((value) => value && value !== true);
  const [partsPanel, totalsPanel] = [panel("Parts", parts.node), h("section.panel", totals.node)];
  const placeTotals = () => (partsPanel.style.order = shown.lot ? 1 : 0); // a lot's totals come first
  return {
    node: [h("section.panel", filter, dates.node, actions.node), partsPanel, totalsPanel],
    parts: [actions, dates, parts, totals, { update: placeTotals }],
  };
}
