// A brush over a sample's picture.

import { button, toggle } from "../actions.js";
import { url } from "../api.js";
import { field, h, problem, swatch } from "../dom.js";
import { InputError } from "../forms.js";
import { view } from "../sections.js";
import { Strokes } from "./strokes.js";

const MOVE = null;
const ERASE = "";
const MOST_ZOOM = 8;
const UNSURE_RGB = [255, 0, 255];

const tools = { brush: MOVE, size: 24, zoom: 1, showsUnsure: true }; // they stay from one picture to the next

/** `current` gives the classes, and the id of the model whose unsure places are shown. */
export async function painter(path, current, newClassButton) {
  const picture = h("img", { src: url(`${path}/preview.jpg`), alt: "The part to paint", draggable: "false" });
  const unloaded = () => Promise.reject(new InputError("The picture could not be loaded. Choose the sample again."));
  await picture.decode().catch(unloaded);
  const { naturalWidth: width, naturalHeight: height } = picture;
  const canvas = h("canvas", { width, height, role: "img", "aria-label": "Painted classes" });
  const strokes = new Strokes(canvas, path);
  await strokes.load().catch(unloaded);
  const unsure = h("img.unsure", { alt: "" });
  const sheet = h("div.sheet", picture, unsure, canvas);
  let last = null;

  function strokeTo(event) {
    const scale = width / canvas.clientWidth;
    const [x, y] = [event.offsetX * scale, event.offsetY * scale];
    const [fromX, fromY] = last ?? [x, y];
    const radius = (tools.size / 2) * scale;
    const rgb = current().classes.find(({ name }) => name === tools.brush)?.rgb;
    const steps = Math.ceil(Math.hypot(x - fromX, y - fromY) / Math.max(1, radius / 2)) || 1;
    for (let step = 1; step <= steps; step += 1) {
      strokes.dab(fromX + ((x - fromX) * step) / steps, fromY + ((y - fromY) * step) / steps, radius, rgb);
    }
    last = [x, y];
  }

  canvas.onpointerdown = (event) => {
    if (tools.brush === MOVE || !event.isPrimary || event.button) return;
    canvas.setPointerCapture(event.pointerId);
    strokes.begin();
    strokeTo(event);
  };
  canvas.onpointermove = (event) => last && event.isPrimary && strokeTo(event);
  canvas.onpointerup = canvas.onpointercancel = () => {
    if (last) strokes.end();
    last = null;
    update();
  };

  const use = (change) => () => update(Object.assign(tools, change));
  const size = h("input", { type: "range", min: 4, max: 80, value: tools.size });
  size.oninput = () => (tools.size = Number(size.value));

  function drawTools({ classes, brush, zoom, showsUnsure }) {
    const brushButton = (name, ...words) => toggle(words, brush === name, use({ brush: name }));
    const classButtons = classes.map(({ name, rgb }) => brushButton(name, swatch(rgb), name));
    const others = [
      brushButton(MOVE, "Move"),
      brushButton(ERASE, "Erase"),
      button("Undo", () => strokes.undo()),
      button("Zoom in", use({ zoom: Math.min(MOST_ZOOM, zoom * 2) })),
      button("Zoom out", use({ zoom: Math.max(1, zoom / 2) })),
      toggle([swatch(UNSURE_RGB), "Where the model is unsure"], showsUnsure, use({ showsUnsure: !showsUnsure })),
      field("Brush", size),
    ];
    return [h("div.row", classButtons, newClassButton), h("div.row", others)];
  }

  function drawSaving({ isSaved, failure }) {
    if (!failure) return h("span.soft", { role: "status" }, isSaved ? "All strokes are saved." : "Saving…");
    const retry = button("Try again", () => strokes.save(), "main");
    const discard = button("Discard them", () => strokes.discard());
    return [problem(`Your last strokes are not saved. ${failure}`), h("div.row", retry, discard)];
  }

  const bar = view(() => ({ ...tools, size: null, classes: current().classes }), drawTools);
  const saving = view(() => ({ isSaved: strokes.isSaved, failure: strokes.failure }), drawSaving);

  function update() {
    const { classes, modelId } = current();
    if (tools.brush !== ERASE && !classes.some(({ name }) => name === tools.brush)) tools.brush = MOVE;
    const src = url(`${path}/unsure.png`, { model: modelId });
    if (unsure.getAttribute("src") !== src) unsure.src = src;
    unsure.hidden = !tools.showsUnsure;
    sheet.style.width = `calc(${tools.zoom} * min(100%, ${(72 * width) / height}vh))`;
    canvas.className = tools.brush === MOVE ? "moving" : "";
    bar.update();
    saving.update();
  }

  /** Throws unless all strokes are at the station. */
  async function finish() {
    await strokes.save();
    if (!strokes.isSaved) throw new InputError("Your last strokes are not saved. Try again, or discard them.");
  }

  update();
  const easel = h("div.easel", { tabindex: 0, role: "region", "aria-label": "The picture" }, sheet);
  return { node: [bar.node, easel, saving.node], update, finish, reload: () => strokes.load() };
}
