// A brush over a picture. It sets whole pixels, because a canvas's own soft edges would be colours of no class.

import { button, send, url } from "./api.js";
import { field, fill, h, swatch } from "./dom.js";

const UNDO_STEPS = 15;
const tools = { brush: null, size: 24, zoom: 1, unsure: true }; // they stay from one picture to the next

export async function painter(path, classes, extra) {
  const picture = h("img", { src: url(`${path}/preview.jpg`), alt: "The part to paint", draggable: "false" });
  const unsure = h("img.unsure", { src: url(`${path}/unsure.png`), alt: "", hidden: !tools.unsure });
  const mask = h("img", { src: url(`${path}/mask.png`) });
  await Promise.all([picture.decode(), mask.decode()]);
  const { naturalWidth: width, naturalHeight: height } = picture;
  const canvas = h("canvas", { width, height, role: "img", "aria-label": "Painted classes" });
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.drawImage(mask, 0, 0);
  const sheet = h("div.sheet", picture, unsure, canvas);
  const [bar, saved] = [h("div.stack"), h("span.soft", { role: "status" })];
  const undoable = [];
  let [last, saving] = [null, Promise.resolve()];

  function save() {
    saved.textContent = "Saving…";
    const png = new Promise((resolve) => canvas.toBlob(resolve));
    const mine = saving.then(async () => {
      const done = await send("PUT", `${path}/mask.png`, await png);
      if (mine === saving) saved.textContent = done ? "Saved" : "⚠ Not saved";
    });
    saving = mine;
  }

  function dab(x, y, radius) {
    const rgb = classes.find((each) => each.name === tools.brush)?.rgb;
    context.fillStyle = `rgb(${rgb})`;
    for (let row = -Math.floor(radius); row <= radius; row += 1) {
      const half = Math.floor(Math.sqrt(radius ** 2 - row ** 2));
      context[rgb ? "fillRect" : "clearRect"](Math.round(x) - half, Math.round(y) + row, 2 * half + 1, 1);
    }
  }

  function strokeTo(event) {
    const scale = width / canvas.clientWidth;
    const [x, y, radius] = [event.offsetX * scale, event.offsetY * scale, (tools.size / 2) * scale];
    const [fromX, fromY] = last ?? [x, y];
    const steps = Math.ceil(Math.hypot(x - fromX, y - fromY) / Math.max(1, radius / 2)) || 1;
    for (let step = 1; step <= steps; step += 1)
      dab(fromX + ((x - fromX) * step) / steps, fromY + ((y - fromY) * step) / steps, radius);
    last = [x, y];
  }

  canvas.onpointerdown = (event) => {
    if (tools.brush === null || !event.isPrimary || event.button) return;
    canvas.setPointerCapture(event.pointerId);
    undoable.push(context.getImageData(0, 0, width, height));
    undoable.splice(0, undoable.length - UNDO_STEPS);
    strokeTo(event);
  };
  canvas.onpointermove = (event) => last && event.isPrimary && strokeTo(event);
  canvas.onpointerup = canvas.onpointercancel = () => {
    if (last) save();
    last = null;
  };

  function undo() {
    if (!undoable.length) return;
    context.putImageData(undoable.pop(), 0, 0);
    save();
  }

  function drawTools(change = {}) {
    Object.assign(tools, change);
    sheet.style.width = `calc(${tools.zoom} * min(100%, ${(72 * width) / height}vh))`;
    unsure.hidden = !tools.unsure;
    canvas.className = tools.brush === null ? "moving" : "";
    const toggle = (on, next, ...words) =>
      h("button", { type: "button", "aria-pressed": String(on), onclick: () => drawTools(next) }, words);
    const brush = (name, ...words) => toggle(tools.brush === name, { brush: name }, words);
    fill(
      bar,
      h(
        "div.row",
        classes.map(({ name, rgb }) => brush(name, swatch(rgb), name)),
        extra,
      ),
      h(
        "div.row",
        brush(null, "Move"),
        brush("", "Erase"),
        button("Undo", undo),
        button("Zoom in", () => drawTools({ zoom: Math.min(8, tools.zoom * 2) })),
        button("Zoom out", () => drawTools({ zoom: Math.max(1, tools.zoom / 2) })),
        toggle(tools.unsure, { unsure: !tools.unsure }, swatch([255, 0, 255]), "Where the model is unsure"),
        field(
          "Brush",
          h("input", {
            type: "range",
            min: 4,
            max: 80,
            value: tools.size,
            oninput: ({ target }) => (tools.size = Number(target.value)),
          }),
        ),
        saved,
      ),
    );
  }

  drawTools(classes.some((each) => each.name === tools.brush) ? {} : { brush: null });
  return {
    node: [bar, h("div.easel", { tabindex: 0, role: "region", "aria-label": "The picture" }, sheet)],
    saved: () => saving,
  };
}
