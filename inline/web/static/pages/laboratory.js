import { button, clock, get, now, send } from "../api.js";
import { ask, field, fill, h, panel, shown, table, titled } from "../dom.js";
import { chart } from "../widgets.js";

export async function markForLaboratory(seq) {
  const sample = await send("POST", "lab-samples", { seq });
  if (sample)
    await ask(
      "Laboratory sample",
      h("div.verdict", h("div", `Part ${seq}. Write on the bag:`), h("strong", sample.id)),
      "Done",
      false,
    );
}

export function laboratory() {
  const node = h("div.split");

  async function enter(sample) {
    const answer = await ask(
      `Values of ${sample.id}`,
      [
        field(
          "Measurement",
          h("input", { name: "name", required: true, value: now.station.estimates[0] ?? "chemical_lean_pct" }),
        ),
        field("Value", h("input", { name: "value", type: "number", step: "any", required: true })),
        field("Bucket or group", h("input", { name: "group", value: sample.group })),
      ],
      "Save",
    );
    if (!answer) return;
    await send("PUT", `lab-samples/${sample.id}`, {
      values: { [answer.name]: Number(answer.value) },
      group: answer.group.trim() || null,
    });
    await load();
  }

  async function load() {
    const { samples } = await get("lab-samples");
    const listed = (values) => Object.entries(values).map(([name, value]) => `${titled(name)[0]} ${shown(value)}`);
    const rows = samples
      .toReversed()
      .map((each) => [
        h("b", each.id),
        h("a", { href: `#part/${each.seq}` }, String(each.seq)),
        clock(each.time, true),
        each.group,
        listed(each.values),
        listed(each.differences),
        button("Enter", () => enter(each)),
      ]);
    const charts = [...new Set(samples.flatMap((each) => Object.keys(each.differences)))].map((name) => {
      const known = samples.filter((each) => name in each.differences);
      const points = known.map((each) => ({ x: Date.parse(each.time), y: each.differences[name] }));
      return [
        h("p", titled(name).join(" ")),
        chart(
          name,
          points,
          [{ y: 0, text: "", kind: "rule" }],
          [known[0], known.at(-1)].map((each) => clock(each.time, true)),
        ),
      ];
    });
    fill(
      node,
      panel(
        "Laboratory samples",
        table(
          "Samples",
          ["Id", "Part", "Time", "Group", "Laboratory", "Minus estimate", "Values"],
          rows,
          "None yet. Mark a part with “Lab sample” on the Line page.",
        ),
      ),
      panel("Laboratory minus estimate", charts.length ? charts : h("p.soft", "Nothing to compare yet.")),
    );
  }

  load();
  return { node };
}
