// What a quality department asks for: the daily check, gauge studies, holds and reports.

import { button, saveReport, send, signIn } from "../actions.js";
import { choicesIn, halfTypedDate } from "../address.js";
import { get } from "../api.js";
import { assessed } from "../assessments.js";
import { field, h, lines, note, panel, problem, select, table } from "../dom.js";
import { form, InputError } from "../forms.js";
import { answering, guidance, isRunning } from "../guide.js";
import { holdList, partsLink, placeHold } from "../holds.js";
import * as live from "../live.js";
import { follow, section, view } from "../sections.js";
import { counted, dateAndTime } from "../words.js";
import { haltButton } from "./line.js";

const GUIDE_MS = 400;
const LIST_MS = 10_000;
const CHECKS_PAGE = 30;

const numbers = (least, most) => Array.from({ length: most - least + 1 }, (_, place) => String(least + place));

function checkList(version, afterAHold) {
  let before = null;

  function inDoubt({ first_seq, last_seq, count }) {
    const hold = button("Hold them", () => placeHold({ first_seq, last_seq }).finally(afterAHold));
    return h("div.row", partsLink({ first_seq, last_seq }, counted(count, "part")), hold);
  }

  function draw({ checks }) {
    const rows = checks.map((check) => [
      h("a", { href: `#check/${check.id}` }, `Check ${check.id}`),
      dateAndTime(check.time),
      check.by,
      check.passed ? "✓ Passed" : lines(["✕ Failed", ...check.faults]),
      check.in_doubt && inDoubt(check.in_doubt),
    ]);
    const newest = before && button("Newest", () => (before = null));
    const older = checks.length === CHECKS_PAGE && button("Older", () => (before = checks.at(-1).id));
    const heads = ["Record", "Time", "By", "Outcome", "In doubt"];
    return [table("Checks", heads, rows, "None has been made.", "cards"), h("div.row", newest, older)];
  }
  return section({ about: () => before, load: () => get("checks", { before }), draw, version, everyMs: LIST_MS });
}

function studyList(version) {
  function draw({ studies }) {
    const rows = studies.map((study) => [
      h("a", { href: `#study/${study.id}` }, `Study ${study.id}`),
      dateAndTime(study.time),
      study.by,
      study.product,
      study.runs,
    ]);
    return table("Studies", ["Report", "Time", "By", "Product", "Runs"], rows, "None has been made.", "cards");
  }
  return section({ load: () => get("studies"), draw, version, everyMs: LIST_MS });
}

function studyForm(start) {
  const { products } = live.station;
  const row = h(
    "div.row",
    products.length > 0 && field("Product", select({ name: "product" }, products, live.status.product)),
    field("Boxes", select({ name: "boxes" }, numbers(2, 20), "10")),
    field("Repeats", select({ name: "repeats" }, numbers(2, 5), "2")),
    h("button", "Start a study"),
  );
  const words = note("Number the boxes, and mark one side of each. Each is run as it lies, turned, and remixed.");
  return form("form.stack", [words, row], ({ product, boxes, repeats }) =>
    start("studies", { product: product?.value, boxes: Number(boxes.value), repeats: Number(repeats.value) }),
  );
}

function reportForm() {
  const input = (name, type) => h("input", { name, type });
  const row = h(
    "div.row",
    field("Lot", input("lot", "search")),
    field("Or from", input("since", "datetime-local")),
    field("To", input("until", "datetime-local")),
    h("button", "Save the report"),
  );
  const node = form("form.stack", row, () => {
    if (halfTypedDate(node)) throw new InputError(halfTypedDate(node));
    const choices = choicesIn(node);
    return saveReport(`report ${choices.lot || choices.since}.html`, "report.html", choices);
  });
  return node;
}

/** The daily check and the study, which take turns at the cameras. */
function atTheCameras(afterAHold) {
  let job = null;
  const loader = follow({
    load: () => get("guide"),
    show: (answer) => (job = answer),
    fail: (failure) => (job = { failure }),
    everyMs: GUIDE_MS,
  });

  async function start(path, plan) {
    await send("POST", path, plan);
    await loader.reload();
    progress.node.scrollIntoView({ block: "nearest" });
  }

  const progress = view(
    () => job,
    () => (job?.failure ? problem(job.failure) : guidance(job, answering(job, "guide/answer", loader.reload))),
  );
  const drawButtons = ({ state, isBusy }) =>
    !isBusy && [
      live.station.has_a_check
        ? button("Start the check", () => start("checks"), "main")
        : note("No check is set up. An engineer can add the table [check] to the station's settings."),
      haltButton(state),
    ];
  const buttons = view(() => ({ state: live.status.state, isBusy: isRunning(job) }), drawButtons, "div.row");
  const version = () => isRunning(job); // so the lists load again when a job ends
  const [checks, studies, planning] = [checkList(version, afterAHold), studyList(version), studyForm(start)];
  return {
    node: [
      progress.node,
      panel("Daily check", buttons.node, checks.node),
      panel("Gauge study", planning, studies.node),
    ],
    parts: [loader, progress, buttons, checks, studies, { update: () => (planning.hidden = isRunning(job)) }],
  };
}

export function quality() {
  const holds = holdList();
  const guided = live.station.has_cameras ? atTheCameras(holds.reload) : { parts: [] };
  const holding = h(
    "div.row",
    button("Hold a lot", () => placeHold().finally(holds.reload)),
    h("a", { href: "#history?verdict=on_hold" }, "All parts on hold"),
  );
  return {
    node: [guided.node, panel("Holds", holding, holds.node), panel("Report of a lot or a period", reportForm())],
    parts: [...guided.parts, holds],
  };
}

const recordPage =
  (kind, route) =>
  ({ argument }) => {
    const path = `${route}/${encodeURIComponent(argument)}`;
    const save = button("Save to print", () => saveReport(`${kind} ${argument}.html`, `${path}/report.html`));
    const signingIn = panel("Sign in to see this", h("div", button("Sign in", signIn)));
    const page = section({
      about: () => live.account,
      load: (account) => account && get(path),
      draw: (report) => (report ? panel(report.title, assessed(report), h("div", save)) : signingIn),
    });
    return { node: page.node, parts: [page] };
  };

export const check = recordPage("check", "checks");
export const study = recordPage("study", "studies");
