// A check, a study or a proposed correction, as the station has assessed it.

import { chart } from "./charts.js";
import { folded, h, note, table } from "./dom.js";
import { assessment } from "./widgets.js";

const tableOf = (caption, rows) => {
  const cells = rows.map((row) => Object.values(row).map(String));
  return table(caption, Object.keys(rows[0]), cells, "", "cards");
};

export function assessed({ findings: [verdict, ...findings], notes, tables, plots, pictures }) {
  const figures = Object.entries(pictures).map(([caption, src]) =>
    h("figure", h("img", { src, alt: "" }), h("figcaption", caption)),
  );
  return [
    assessment(verdict.text, findings, verdict.ok),
    notes.map((text) => note(text)),
    Object.entries(plots).map(([caption, figure]) => [h("h3", caption), chart(caption).show(figure)]),
    figures.length > 0 && h("div.tiles", figures),
    Object.entries(tables).map(([caption, rows]) => rows.length > 0 && folded(caption, tableOf(caption, rows))),
  ];
}
