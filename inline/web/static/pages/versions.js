// The versions of the setup: the models, the limits and the calibration together.

import { button, send } from "../actions.js";
import { get, queryString } from "../api.js";
import { differences } from "../differences.js";
import { h, lines, note, panel, table, toast } from "../dom.js";
import { ask } from "../forms.js";
import * as live from "../live.js";
import { section } from "../sections.js";
import { dateAndTime } from "../words.js";

const setupKey = () => [live.status.calibration, live.status.models, live.status.limits, live.status.only_for];
const loadSetups = () => get("setups");

/** What would change from one version to another. A model or a calibration goes by the version that it came with. */
function changesBetween(from, to, { versions: all, limits }) {
  function origin(idOf, version) {
    if (!idOf(version.ids)) return "none";
    return `that of version ${all.findLast((other) => idOf(other.ids) === idOf(version.ids)).number}`;
  }
  const change = (subject, idOf) =>
    idOf(from.ids) === idOf(to.ids) ? [] : `${subject}: ${origin(idOf, from)} → ${origin(idOf, to)}`;
  const onlyIn = (one, other) =>
    (other.products && one.products?.filter((name) => !other.products.includes(name))) ?? [];
  const models = Object.keys({ ...from.ids.models, ...to.ids.models });
  return [
    ...models.flatMap((name) => change(`Model ${name}`, (ids) => ids.models[name])),
    ...differences({ products_of: from.ids.only_for }, { products_of: to.ids.only_for }),
    ...onlyIn(to, from).map((name) => `Knows ${name}`),
    ...onlyIn(from, to).map((name) => `No longer knows ${name}`),
    change("Calibration", (ids) => ids.calibration),
    ...differences(limits[from.ids.limits], limits[to.ids.limits]),
  ].flat();
}

function restore(version, setups, action) {
  const [inForce] = setups.versions;
  const words = [
    h("p", `Version ${version.number} would be in force from the next part on. That changes:`),
    lines(changesBetween(inForce, version, setups)),
    note(
      `Version ${inForce.number} is kept, so you can come back to it. `,
      h("a", { href: "#versions" }, "See all versions"),
    ),
  ];
  return ask(action, words, action, async () => {
    await send("POST", `setups/${version.number}/restore${queryString({ replaces: inForce.number })}`);
    toast(`Version ${version.number} is in force again.`);
  });
}

/** Undoes the last change or, if that was itself a step back, redoes what it undid. */
export function rollBackButton() {
  function draw(setups) {
    const [inForce, before] = setups.versions;
    const action = inForce.restored && !before?.restored ? "Redo" : "Roll back";
    return [
      before && button(`${action}…`, () => restore(before, setups, action)),
      h("a.button", { href: "#versions" }, "Versions"),
    ];
  }
  return section({ load: loadSetups, draw, version: setupKey, spec: "div.row" });
}

export function versions() {
  function draw(setups) {
    const [inForce] = setups.versions;
    const rows = setups.versions.map((version, place) => {
      const before = setups.versions[place + 1];
      const changes = before ? changesBetween(before, version, setups) : ["The earliest that is kept"];
      const isAsInForce = !changesBetween(inForce, version, setups).length;
      const restoring = button("Put in force…", () => restore(version, setups, "Put in force"));
      return [
        h("b", String(version.number)),
        version.time && h("span.unbroken", dateAndTime(version.time)),
        whoInWords(version.who),
        lines([...(version.restored ? [`Back to version ${version.restored}`] : []), ...changes]),
        place === 0 ? h("b", "In force") : isAsInForce ? "The same as in force" : restoring,
      ];
    });
    return table("Versions", ["Version", "Since", "By", "What changed", ""], rows, "", "cards");
  }
  const list = section({ load: loadSetups, draw, version: setupKey });
  return { node: panel("Versions of the models, limits and calibration", list.node), parts: [list] };
}

export const whoInWords = (who) => (who === "station.toml, at start" ? "The station's settings, at its start" : who);
