// A page's choices stand in its address, as in #history?lot=L7, so that Back and reloading keep them.

import { queryString } from "./api.js";

export function currentAddress() {
  const [place, query = ""] = location.hash.slice(1).split("?");
  const [page, argument] = place.split("/");
  return { page, argument, choices: Object.fromEntries(new URLSearchParams(query)) };
}

/** The page stays as it is. */
export function rememberChoices(choices) {
  const address = `${location.hash.split("?")[0]}${queryString(choices)}`;
  if (address !== location.hash) history.pushState(null, "", address);
}

/** A browser takes a date without its time as no date at all. */
export function halfTypedDate(form) {
  const isHalfTyped = [...form.elements].some((input) => input.validity.badInput && input.offsetParent);
  return isHalfTyped ? "A date is not complete, so it is not used. Give its time of day too." : null;
}

export const choicesIn = (form) => Object.fromEntries([...new FormData(form)].map(([key, text]) => [key, text.trim()]));
