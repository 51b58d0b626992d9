// Keeps a page current, and follows its links and forms without losing the reader's place.

import { fillFromAddress, replayEarlyInput } from "./fields.js";
import { camera } from "./map.js";
import { load, visit, warn } from "./page.js";
import "./search.js";

const REFRESH_MS = 30_000;

let isSubmitting = false;

function refresh() {
  if (!document.hidden && !isSubmitting) return load(location.href);
}

function click(event) {
  const copied = event.target.closest("[data-copy]");
  if (copied) return copy(copied);
  const link = event.target.closest(".explorer a[href]");
  const address = link && new URL(link.getAttribute("href"), location.href);
  const here = address?.origin === location.origin && address.pathname === location.pathname;
  if (here && !(event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    visit(address);
  }
}

// Without TLS a page has no clipboard, so the text is also selected.
async function copy(button) {
  const source = document.getElementById(button.dataset.copy);
  getSelection().selectAllChildren(source);
  if (!navigator.clipboard) return warn("The query is selected: copy it with Ctrl-C or ⌘C.");
  await navigator.clipboard.writeText(source.textContent);
  button.textContent = "Copied";
}

async function submit(event) {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (isSubmitting) return;
  isSubmitting = true;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  document.querySelector(":popover-open")?.hidePopover();
  if (await load(form.getAttribute("action"), body)) form.reset();
  isSubmitting = false;
}

function filter({ target }) {
  if (!target.form?.matches("[data-filters]")) return;
  const address = new URL(location.href);
  address.search = new URLSearchParams([...new FormData(target.form)].filter(([, value]) => value));
  // A date changes with every digit of its year, so the fields are left as they are.
  if (target.type === "date" && target.value && target.value < "1970") return;
  history.pushState(null, "", address);
  load(address);
}

function followHistory() {
  fillFromAddress();
  load(location.href);
}

document.documentElement.classList.add("scripted");
camera.attach();

addEventListener("click", click);
addEventListener("submit", submit);
addEventListener("change", filter);
addEventListener("popstate", followHistory);
addEventListener("pageshow", ({ persisted }) => {
  const [arrival] = performance.getEntriesByType("navigation");
  if (persisted || arrival.type === "back_forward") followHistory();
});
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, REFRESH_MS);
replayEarlyInput();
