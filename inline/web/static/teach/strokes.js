// A canvas of painted classes. Only the pixels of each stroke are sent, so two painters keep each other's work.

import { send } from "../actions.js";
import { url } from "../api.js";
import { h } from "../dom.js";
import { messageOf } from "../forms.js";

const UNDO_STEPS = 15;
const ERASED = new Uint32Array(new Uint8Array([0, 0, 0, 128]).buffer)[0]; // half transparent, as the station takes it

const pixelsOf = (image) => new Uint32Array(image.data.buffer);

/** The places where two pictures differ, with the pixels before and after. */
function strokeBetween(before, after) {
  const [old, fresh] = [pixelsOf(before), pixelsOf(after)];
  const places = [];
  for (let place = 0; place < old.length; place += 1) {
    if (old[place] !== fresh[place]) places.push(place);
  }
  return { places, before: places.map((place) => old[place]), after: places.map((place) => fresh[place]) };
}

export class Strokes {
  failure = null; // why the strokes that wait have not been saved
  #context;
  #path;
  #undoable = [];
  #unsaved = [];
  #atStart = null; // the canvas before the stroke that is being painted
  #saving = Promise.resolve();

  constructor(canvas, path) {
    this.#context = canvas.getContext("2d", { willReadFrequently: true });
    this.#path = `${path}/mask.png`;
  }

  get isSaved() {
    return !this.#unsaved.length;
  }

  /** Shows what the station has, with the strokes of others. */
  async load() {
    const count = this.#undoable.length;
    const mask = h("img", { src: url(this.#path, { at: Date.now() }) });
    await mask.decode();
    if (this.#atStart || !this.isSaved || count !== this.#undoable.length) return;
    this.#context.clearRect(0, 0, mask.naturalWidth, mask.naturalHeight);
    this.#context.drawImage(mask, 0, 0);
  }

  begin() {
    this.#atStart = this.#whole();
  }

  /** It sets whole pixels, because a canvas's own soft edges would be colours of no class. No colour erases. */
  dab(x, y, radius, rgb) {
    this.#context.fillStyle = `rgb(${rgb})`;
    for (let row = -Math.floor(radius); row <= radius; row += 1) {
      const half = Math.floor(Math.sqrt(radius ** 2 - row ** 2));
      this.#context[rgb ? "fillRect" : "clearRect"](Math.round(x) - half, Math.round(y) + row, 2 * half + 1, 1);
    }
  }

  end() {
    const stroke = strokeBetween(this.#atStart, this.#whole());
    this.#atStart = null;
    if (!stroke.places.length) return;
    this.#undoable = [...this.#undoable, stroke].slice(-UNDO_STEPS);
    this.#unsaved.push({ places: stroke.places, pixels: stroke.after });
    this.save();
  }

  /** Where someone has painted over the stroke since, their work stays. */
  undo() {
    const stroke = this.#undoable.pop();
    if (!stroke) return;
    const image = this.#whole();
    const present = pixelsOf(image);
    const undone = { places: [], pixels: [] };
    stroke.places.forEach((place, index) => {
      if (present[place] !== stroke.after[index]) return;
      present[place] = stroke.before[index];
      undone.places.push(place);
      undone.pixels.push(stroke.before[index]);
    });
    this.#context.putImageData(image, 0, 0);
    this.#unsaved.push(undone);
    this.save();
  }

  /** Sends what waits, in order. Resolves when it is through, or has failed. */
  save() {
    this.#saving = this.#saving.then(async () => {
      if (this.isSaved) return;
      this.failure = null;
      try {
        while (this.#unsaved.length) {
          await send("PATCH", this.#path, await this.#png(this.#unsaved[0]));
          this.#unsaved.shift();
        }
        this.load().catch(() => {}); // it would only add the strokes of others
      } catch (error) {
        this.failure = messageOf(error);
      }
    });
    return this.#saving;
  }

  discard() {
    this.#unsaved = [];
    this.#undoable = [];
    this.failure = null;
    return this.load();
  }

  #whole() {
    const { width, height } = this.#context.canvas;
    return this.#context.getImageData(0, 0, width, height);
  }

  #png({ places, pixels }) {
    const { width, height } = this.#context.canvas;
    const image = new ImageData(width, height);
    const sent = pixelsOf(image);
    places.forEach((place, index) => {
      sent[place] = pixels[index] || ERASED;
    });
    const canvas = h("canvas", { width, height });
    canvas.getContext("2d").putImageData(image, 0, 0);
    return new Promise((resolve) => canvas.toBlob(resolve));
  }
}
