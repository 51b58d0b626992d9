// Fetches the page again, or another view of it, and patches it in. The server renders everything.

import { fillFromAddress } from "./fields.js";
import { camera } from "./map.js";
import { patch } from "./patch.js";

const PATIENCE_MS = 25_000;
const NO_ANSWER = "The observer does not answer, so this page may be out of date.";
// With these the page's subject is gone or closed, and showing it any longer would mislead.
const REPLACING = [401, 403, 404];

let latest = 0;

export const isSearching = () => new URL(location.href).searchParams.has("q");

export function warn(text) {
  Object.assign(document.getElementById("warning"), { textContent: text, hidden: !text });
}

// Says whether the page now shows what was asked for.
export async function load(address, form) {
  const turn = ++latest;
  let response, page;
  try {
    response = await fetch(address, {
      ...(form && { method: "POST", body: form }),
      cache: "no-store", // after Back, the browser would answer from its cache
      headers: { Accept: "text/html", "X-Requested-With": "observer" },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    page = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    page = null;
  }
  if (turn !== latest && !form) return true;
  const isOurs = Boolean(page?.querySelector("main"));
  if (isOurs && (response.ok || (!form && REPLACING.includes(response.status)))) {
    show(page);
    warn("");
  } else {
    warn(isOurs ? page.querySelector("main p").textContent : NO_ANSWER);
  }
  const isStale = !form && !document.getElementById("warning").hidden;
  document.body.classList.toggle("stale", isStale);
  return isOurs && response.ok;
}

function show(page) {
  const focused = document.activeElement;
  document.title = page.title;
  for (const part of ["main", "#who"]) {
    const fresh = page.querySelector(part);
    if (fresh) patch(document.querySelector(part), fresh);
  }
  if (focused.isConnected && focused !== document.activeElement) {
    focused.focus({ preventScroll: true });
  }
  camera.attach();
}

// Choosing a result takes the search's place in the history.
export async function visit(address) {
  const panel = document.getElementById("panel");
  history[isSearching() ? "replaceState" : "pushState"](null, "", address);
  fillFromAddress();
  if (!(await load(address))) return location.reload(); // lets the server or the browser say why
  const target = location.hash && document.getElementById(location.hash.slice(1));
  if (target) target.scrollIntoView();
  else if (panel && !panel.isConnected) revealPanel();
}

// On a narrow screen the panel is below the map, and the page may be scrolled far into it.
function revealPanel() {
  const panel = document.getElementById("panel");
  if (panel.getBoundingClientRect().top < 0) panel.scrollIntoView();
}
