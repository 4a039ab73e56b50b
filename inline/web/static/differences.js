// What differs between two values of JSON, in words: "Lean trim, fat, max: 17 % → 18 %".

import { capitalised, title, unitOf, withUnit } from "./words.js";

const KEYS = { measure_only: "measure only", use_interval: "judged with its interval" };
const WHEN_ABSENT = { measure_only: false, use_interval: true };

export const formula = ({ slope, offset, source }) =>
  `${slope.toPrecision(4)} × ${title(source).toLowerCase()} ${offset < 0 ? "−" : "+"} ${Math.abs(offset).toPrecision(3)}`;

const correctionInWords = (own) =>
  `${formula(own)}, scatter ${own.scatter}, by ${own.samples} analyses of model ${own.model}`;

function leaves(value, path = []) {
  const isATable = value !== null && typeof value === "object" && !Array.isArray(value);
  if (path[0] === "corrections" && path.length === 3)
    return new Map([[JSON.stringify(path), correctionInWords(value)]]);
  if (!isATable) return new Map([[JSON.stringify(path), value]]);
  return new Map(Object.entries(value).flatMap(([key, inner]) => [...leaves(inner, [...path, key])]));
}

function valueInWords(value, path) {
  const stated = value ?? WHEN_ABSENT[path.at(-1)];
  if (Array.isArray(stated)) return stated.map((item) => item ?? "none").join(", ");
  if (typeof stated === "boolean") return stated ? "yes" : "no";
  if (typeof stated === "number") return withUnit(path.findLast(unitOf) ?? "", stated);
  return stated ?? "none";
}

function pathInWords(path) {
  const isOfLimits = path[0] === "limits";
  const product = isOfLimits ? [path[1] === "all" ? "all products" : path[1]] : [];
  const keys = path.slice(isOfLimits ? 2 : 0).map((key) => KEYS[key] ?? title(key).toLowerCase());
  return capitalised([...product, ...keys].join(", "));
}

export function differences(old, fresh) {
  const [before, after] = [leaves(old), leaves(fresh)];
  return [...new Set([...before.keys(), ...after.keys()])].flatMap((key) => {
    const path = JSON.parse(key);
    const [from, to] = [before, after].map((side) => valueInWords(side.get(key), path));
    if (from === to) return [];
    return path.length ? `${pathInWords(path)}: ${from} → ${to}` : `${from} → ${to}`;
  });
}
