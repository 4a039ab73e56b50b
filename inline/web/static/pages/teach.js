import { button, send } from "../actions.js";
import { get } from "../api.js";
import { field, fill, folded, h, note, panel, problem, select } from "../dom.js";
import * as live from "../live.js";
import { follow, view } from "../sections.js";
import { addClass, classTable, kohonenMap } from "../teach/classes.js";
import { outcome, progress } from "../teach/outcome.js";
import { painter } from "../teach/painter.js";
import { recentParts, renameProduct, sampleForm, sampleList } from "../teach/samples.js";
import { rollBackButton } from "./versions.js";

const EVERY_MS = 1500;
const HOW_TO_PAINT =
  "Add a recent part, or choose a sample. Paint a few clear patches of each class, and leave mixed pixels alone.";
const NOTHING_YET = { samples: {}, classes: [], job: { stage: "loading" }, map: null };

export function teach({ argument }) {
  const { teachable } = live.station;
  const name = teachable.find((model) => encodeURIComponent(model) === argument) ?? teachable[0];
  const base = `teach/${encodeURIComponent(name)}`;
  const easel = h("div.stack", note(HOW_TO_PAINT));
  const product = h("input", { maxlength: 100, list: "products" });
  let folder = NOTHING_YET;
  let failure = null;
  let open = null; // { sample, form, brush }

  const loader = follow({
    load: () => get(base),
    show: (answer) => ([folder, failure] = [answer, null]),
    fail: (why) => (failure = why),
    version: () => live.status.models,
    everyMs: EVERY_MS,
  });
  const change = (method, path, body) => send(method, `${base}/${path}`, body).finally(loader.reload);
  const changeClasses = (...request) => finishEditing().then(() => change(...request).then(() => open?.brush.reload()));
  const finishEditing = () => Promise.all([open?.form.finish(), open?.brush.finish()]);

  function close() {
    open = null;
    fill(easel, note(HOW_TO_PAINT));
  }

  async function show(sample) {
    await finishEditing();
    const path = `samples/${encodeURIComponent(sample)}`;
    const current = () => ({ classes: folder.classes, modelId: folder.job.candidate?.id ?? live.status.models[name] });
    const newClass = button("New class", () => addClass(folder.classes, changeClasses));
    const brush = await painter(`${base}/${path}`, current, newClass);
    open = { sample, brush, form: sampleForm(path, folder.samples[sample] ?? {}, folder.value_column, change, close) };
    fill(easel, open.form.node, brush.node).dataset.sample = sample;
  }

  async function add(seq) {
    const { sample } = await change("POST", "samples", { seq, label: product.value.trim() || null });
    await show(sample);
  }

  async function train() {
    await finishEditing();
    await change("POST", "train");
  }

  async function rename() {
    await finishEditing();
    if (await renameProduct(folder.samples, change)) close();
  }

  function whatWasMade() {
    const { stage, candidate } = folder.job;
    const { models, limits } = live.status;
    return {
      candidate: stage === "training" ? null : candidate,
      nameChanges: folder.name_changes,
      samplesHaveChanged: folder.samples_have_changed,
      isActive: models[name] === candidate?.id,
      isOutdated:
        JSON.stringify([models, limits]) !== JSON.stringify([candidate?.against.models, candidate?.against.limits]),
    };
  }

  const picks = recentParts(add);
  const back = rollBackButton();
  const views = {
    failure: view(
      () => failure,
      (why) => why && problem(`This page may be out of date. ${why}`),
    ),
    products: view(
      () => live.station.products,
      (names) => names.map((value) => h("option", { value })),
      "datalist",
    ),
    samples: view(
      () => ({ samples: folder !== NOTHING_YET && folder.samples, column: folder.value_column, open: open?.sample }),
      (listed) => sampleList(listed, show),
      "div.list.scroll.tall",
    ),
    classes: view(
      () => folder !== NOTHING_YET && folder.classes,
      (classes) => (classes ? classTable(classes, changeClasses) : note("Loading…")),
    ),
    map: view(() => folder.map, kohonenMap),
    progress: view(() => ({ ...folder.job, candidate: null, laboratorySamples: folder.laboratory_samples }), progress),
    outcome: view(whatWasMade, (made) => outcome(made, change)),
  };
  views.products.node.id = "products";

  const models = select(
    { onchange: () => (location.hash = `teach/${encodeURIComponent(models.value)}`) },
    teachable,
    name,
  );
  const picking = h("div.row", field("Model", models), field("Product of the parts", product), views.products.node);
  const training = h("div.row", button("Train", train, "main"), back.node);
  const columns = h(
    "div.split.turned",
    h(
      "div.stack",
      panel("1 · Pick parts", picking, picks.node, h("div", button("Show the latest", picks.reload))),
      panel("Samples", views.samples.node, h("div", button("Rename a product", rename))),
    ),
    h(
      "div.stack",
      panel("2 · Paint", easel),
      panel("3 · Train and activate", training, views.progress.node, views.outcome.node),
      panel("Classes", views.classes.node, folded("The Kohonen map", views.map.node)),
    ),
  );
  const brush = { update: () => open?.brush.update() };
  return { node: [views.failure.node, columns], parts: [loader, picks, back, brush, ...Object.values(views)] };
}
