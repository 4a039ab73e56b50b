// Pictures of parts. The station draws them slowly while it grades, and a browser has only six connections to it.
// So they take turns, and leave the other connections to the verdict.

import { url } from "./api.js";
import { fill, h } from "./dom.js";

const AT_ONCE = 2;
const TIMEOUT_MS = 15_000;

let waiting = []; // each is { isWanted, load, done }
let loading = 0;

export const blank = (text = "") => h("div.blank", text);

async function takeTurn() {
  for (const unwanted of waiting.filter((job) => !job.isWanted())) unwanted.done(null);
  waiting = waiting.filter((job) => job.isWanted());
  if (loading >= AT_ONCE || !waiting.length) return;
  const job = waiting.shift();
  loading += 1;
  job.done(await job.load());
  loading -= 1;
  takeTurn();
}

/** Resolves to the image, or to null if it fails, takes too long or is no longer wanted. */
function fetched(src, alt, unwanted) {
  const image = h("img", { src, alt });
  return new Promise((resolve) => {
    function end(outcome) {
      clearTimeout(timer);
      unwanted?.removeEventListener("abort", giveUp);
      resolve(outcome);
    }
    function giveUp() {
      image.src = ""; // which frees the connection
      end(null);
    }
    const timer = setTimeout(giveUp, TIMEOUT_MS);
    unwanted?.addEventListener("abort", giveUp);
    // Chromium never frees an image that is given up during `decode()`, or by removing its `src`.
    image.onload = () => end(image);
    image.onerror = () => end(null);
  });
}

/** It goes first. Resolves once it can be shown, or is known not to come. `unwanted` gives up on it. */
export async function urgentPicture(result, kind, alt, unwanted) {
  if (!result.has_frames) return blank("No picture is kept");
  const load = () => fetched(url(`results/${result.seq}/${kind}.jpg`), alt, unwanted);
  const image = await new Promise((done) => {
    waiting.unshift({ isWanted: () => !unwanted.aborted, load, done });
    takeTurn();
  });
  return image ?? blank("⚠ The picture did not come");
}

/** Puts a picture into `node` when its turn comes, unless the node has left the page by then. */
export async function loadInto(node, src, alt) {
  await new Promise((resolve) => setTimeout(resolve)); // until the caller has put the node on the page
  const image = await new Promise((done) => {
    waiting.push({ isWanted: () => node.isConnected, load: () => fetched(src, alt), done });
    takeTurn();
  });
  fill(node, image ?? blank(alt && "⚠ The picture did not come"));
}

export function picture(result, name, alt) {
  if (!(name === "thumbnail" ? result.has_thumbnail : result.has_frames)) return blank(alt && "No picture is kept");
  const node = h("div", blank(alt && "Drawing…"));
  loadInto(node, url(`results/${result.seq}/${name}.jpg`), alt);
  return node;
}

export const thumbnail = (result) => picture(result, "thumbnail", "");
