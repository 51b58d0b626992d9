// The map's search: it answers while typing, and can be used by keyboard alone.

import { isSearching, load, visit } from "./page.js";

const TYPING_MS = 150;

const field = () => document.querySelector("input[name=q]");
const results = () => [...document.querySelectorAll(".matches a")];
let timer;

// A search takes one step of the history however much is typed, so that Back leaves it.
function search() {
  clearTimeout(timer);
  const address = new URL(location.href);
  address.searchParams.delete("limit");
  address.searchParams.set("q", field().value);
  history[isSearching() ? "replaceState" : "pushState"]({ typed: true }, "", address);
  return load(address);
}

function leave() {
  clearTimeout(timer);
  field().value = "";
  field().focus();
  if (!isSearching()) return;
  if (history.state?.typed) return history.back();
  const address = new URL(location.href);
  address.searchParams.delete("q");
  visit(address);
}

function key(event) {
  if (!field()) return;
  const stops = [field(), ...results()];
  const at = stops.indexOf(event.target);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "/" && at !== 0) field().select();
  else if (event.key === "Escape" && at >= 0) leave();
  else if (step && at >= 0) stops[at + step]?.focus();
  else return;
  event.preventDefault();
}

addEventListener("keydown", key);
addEventListener("input", ({ target }) => {
  if (target !== field()) return;
  clearTimeout(timer);
  timer = setTimeout(search, TYPING_MS);
});
addEventListener("submit", async (event) => {
  if (event.target !== field()?.form) return;
  event.preventDefault();
  await search();
  results()[0]?.click();
});
