// The plant's words for the station's names, numbers and times.

import * as live from "./live.js";

const UNITS = { pct: "%", mm: "mm", mm2: "mm²", um: "µm", px: "px", l: "l", ml: "ml", kg: "kg" };
const TITLES = {
  unknown: "unknown pixels",
  foreign: "foreign matter",
  "outlined d50": "D50 by count",
  "t2 score": "T² score",
};
const ENDS = { low: "lower end", high: "upper end", raw: "uncorrected" };
const NAME = new RegExp(
  `\\b[a-z][a-z0-9_]*_(?:${Object.keys(UNITS).join("|")}|count|star)(?:_low|_high|_raw)?\\b`,
  "g",
);
const NUMBER = /(?<![\w.])-?\d+(?:\.\d+)?(?:e[+-]?\d+)?(?![\w]|\.\d)/g;
const MOST_LISTED = 12;

/** CIELAB's a* and b* keep their small letters. */
export const capitalised = (text) => (/^[ab]\*/.test(text) ? text : text.charAt(0).toUpperCase() + text.slice(1));

/** The sieve of "passing_500um_pct" in micrometres, and the 50 of "d50_um". Other names give 0. */
export const sieveOf = (name) => Number(name.match(/^passing_(\d+)um_pct$/)?.[1] ?? 0);
export const perCentOf = (name) => Number(name.match(/^d(\d\d?)_um$/)?.[1] ?? 0);

const ofACurve = (subject) =>
  subject.replace(/^d(?=\d\d?$)/, "D").replace(/^passing (\d+)um$/, (_, um) => `passing ${um / 1000}\u00a0mm`);

const ofAColor = (subject) => subject.replace(/\bl star$/, "L*").replace(/\b([ab]) star$/, "$1*");

/** "red_bone_pct" gives "red bone" and "%". */
function parts(name) {
  const words = name.split("_");
  const end = words.length > 1 && Object.hasOwn(ENDS, words.at(-1)) ? ENDS[words.pop()] : null;
  const ratio = words.length > 2 && /^[mµu]?g$/.test(words.at(-2)) ? words.splice(-2).join("/") : null;
  const unit = ratio ?? (words.length > 1 && Object.hasOwn(UNITS, words.at(-1)) ? UNITS[words.pop()] : "");
  const subject = words.join(" ");
  const text = Object.hasOwn(TITLES, subject) ? TITLES[subject] : ofAColor(ofACurve(subject));
  return { text: end ? `${text}, ${end}` : text, unit };
}

export const unitOf = (name) => parts(name).unit;
export const title = (name) => capitalised(parts(name).text);
export const titleWithUnit = (name) => (unitOf(name) ? `${title(name)} (${unitOf(name)})` : title(name));
export const withUnit = (name, number) => (unitOf(name) ? `${number}\u00a0${unitOf(name)}` : String(number));
export const amount = (name, value) => withUnit(name, rounded(value));
export const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;

/** Whether it is an end of the interval of another of `names`. */
export const isIntervalEnd = (name, names) => /_(low|high)$/.test(name) && names.includes(name.replace(/_[a-z]+$/, ""));

/** The station's measurements, without the ends of intervals. */
export const measurementNames = () =>
  live.station.measurements.filter((name) => !isIntervalEnd(name, live.station.measurements));

/** Whether it says something about the material, and not about the picture or the fill. */
export const isOfTheMaterial = (name) => !/^(unknown|foreign|fill_height|volume|outlined)_|_raw$/.test(name);

export function rounded(value) {
  if (Number.isInteger(value)) return String(value);
  if (Math.abs(value) >= 100) return value.toFixed(0);
  return Math.abs(value) >= 1 ? value.toFixed(1) : String(Number(value.toPrecision(2)));
}

/** A value of any kind, for a cell. Nodes stay as they are. */
export function shown(value) {
  if (Array.isArray(value) && !value.some((item) => item instanceof Node)) {
    const listed = value.slice(0, MOST_LISTED).map(shown).join(", ");
    return value.length > MOST_LISTED ? `${listed} …` : listed;
  }
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "number" ? rounded(value) : value;
}

/** Words of the station's, as in "fat_pct 18 is above 17", become "fat 18 % is above 17 %". Quotations stay. */
export function inPlainWords(text) {
  const [own, ...quoted] = text.split(/(?=“)/);
  const clauses = own.replace(/`(?:limits\.)?([^`]*)`/g, (_, key) => keyInWords(key)).split(/(?=[;,] \w+_)/);
  const inWords = clauses.map((clause) => {
    const [name] = clause.match(NAME) ?? [];
    if (!name) return clause;
    const start = clause.indexOf(name) + name.length;
    const rest = clause.slice(start).replace(NUMBER, (number) => withUnit(name, number));
    return (clause.slice(0, start) + rest).replace(NAME, (found) => parts(found).text);
  });
  return [...inWords, ...quoted].join("");
}

/** A reason or a cause, as a sentence. */
export const plain = (text) => capitalised(inPlainWords(text));

/** "lean trim.fat_pct" gives "“lean trim, fat”". */
const keyInWords = (key) =>
  `“${key
    .split(".")
    .map((part) => parts(part).text)
    .join(", ")}”`;

/** On the plant's clock, as "2026-03-02 06:15:00". */
export const dateAndTime = (time) => new Date(time).toLocaleString("sv-SE", { timeZone: live.station.time_zone });

/** Without the date, if it is today's. */
export function clock(time) {
  const [day, timeOfDay] = dateAndTime(time).split(" ");
  return dateAndTime(Date.now()).startsWith(day) ? timeOfDay : `${day} ${timeOfDay}`;
}
