// Charts, by Plotly. Its script is large, so it is fetched only when the first chart is shown.

import { fill, h, problem } from "./dom.js";

export const COLORS = { data: "#24506e", outside: "#b3261e", limit: "#1b2125", soft: "#5a646b" };

const CONFIG = { displayModeBar: false, doubleClick: "reset" };
const AXIS = { gridcolor: "#e2e5e7", linecolor: "#7d878e", showline: true, zeroline: false, automargin: true };

let loading = null;

function plotly() {
  loading ??= new Promise((resolve, reject) => {
    document.head.append(h("script", { src: "plotly.min.js", onload: () => resolve(window.Plotly), onerror: reject }));
  }).catch((error) => {
    loading = null;
    throw error;
  });
  return loading;
}

/** Plotly reads tags and links in its texts. */
export const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("%{", "%&#123;");

class Chart extends HTMLElement {
  #figure = null;
  #resizing = new ResizeObserver(() => this.#draw());

  show(figure) {
    this.#figure = figure;
    this.#draw();
    return this;
  }

  connectedCallback() {
    this.#resizing.observe(this);
  }

  disconnectedCallback() {
    this.#resizing.disconnect();
    window.Plotly?.purge(this);
  }

  async #draw() {
    const library = await plotly().catch(() => null);
    if (!this.#figure || !this.clientWidth) return;
    if (!library) {
      fill(this, problem("The chart could not be loaded."));
      return;
    }
    this.querySelector(".notice")?.remove();
    const { data, layout } = this.#figure;
    const look = {
      width: this.clientWidth,
      height: this.clientHeight,
      font: { family: "system-ui, sans-serif", size: 13, color: COLORS.limit },
      margin: { t: 22, r: 10, b: 10, l: 10 },
      paper_bgcolor: "transparent",
      showlegend: false,
      hovermode: "closest",
      dragmode: false, // so that a finger scrolls the page
    };
    const axes = { xaxis: { ...AXIS, ...layout.xaxis }, yaxis: { ...AXIS, ...layout.yaxis } };
    library.react(this, data, { ...look, ...layout, ...axes }, CONFIG);
  }
}
customElements.define("line-chart", Chart);

/** Call its `show` with Plotly's `data` and `layout`. */
export const chart = (name, size = "") => h(`line-chart.${size}`, { role: "img", "aria-label": name });

export const axis = (title, more = {}) => ({ title: { text: asText(title), standoff: 6 }, ...more });

/** A level across the chart. */
export const rule = (y, text, { dash = "solid", color = COLORS.limit, side = "start" } = {}) => ({
  type: "line",
  xref: "paper",
  x0: 0,
  x1: 1,
  y0: y,
  y1: y,
  line: { color, dash, width: 1.3 },
  label: { text: asText(text), textposition: side, yanchor: "bottom", font: { size: 13, color } },
});
