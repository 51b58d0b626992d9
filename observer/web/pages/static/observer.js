// Keeps a page current, and lets its map pan and zoom. The server renders everything.
"use strict";

const REFRESH_MS = 30_000;
const PATIENCE_MS = 25_000;
const TYPING_MS = 150;
const DRAG_PIXELS = 4;
const READABLE_SCALE = 0.7;
const SCALES = [0.1, 2.5];

// Regions marked data-live are replaced from a fresh copy of the page.

const rendered = new Map();
let latest = 0;

const regions = (root) => [...root.querySelectorAll("[data-live]")];

async function load(address) {
  const turn = ++latest;
  const notice = document.getElementById("offline");
  try {
    const response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS) });
    if (!response.ok) throw new Error(response.statusText);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    if (turn !== latest) return true;
    document.title = page.title;
    regions(page).forEach(replace);
    camera.attach();
    notice.hidden = true;
    return true;
  } catch {
    notice.hidden = false;
    return false;
  }
}

function replace(region) {
  const old = document.getElementById(region.id);
  if (!old || rendered.get(region.id) === region.innerHTML) return;
  rendered.set(region.id, region.innerHTML);
  const sameSubject = old.dataset.live === region.dataset.live;
  const scrolled = old.scrollTop;
  old.replaceWith(region);
  if (sameSubject) region.scrollTop = scrolled;
}

async function visit(address) {
  history.pushState(null, "", address);
  if (!(await load(address))) location.reload(); // lets the server or the browser say why
}

function refresh() {
  const busy = document.querySelector("select:focus") || pointers.size || String(getSelection());
  if (!document.hidden && !busy) load(location.href);
}

// The camera outlives the drawing, so that the map holds still when it is replaced.

const camera = {
  svg: null,
  shape: null,
  subject: null, // the asset that was last brought into view
  steered: false, // once someone has moved it, it stays where they put it
  x: 0, // the point of the drawing that is in the middle
  y: 0,
  scale: 1,

  attach() {
    this.svg = document.querySelector(".map > svg");
    if (!this.svg) return;
    if (this.shape !== this.svg.dataset.shape) this.steered = false;
    this.shape = this.svg.dataset.shape;
    if (this.steered) this.apply();
    else this.fit(READABLE_SCALE);
    const node = this.svg.querySelector(".node.chosen") ?? this.svg.querySelector(".node.centre");
    if (node && (!this.steered || node.dataset.asset !== this.subject)) this.reveal(node);
    this.subject = node?.dataset.asset;
  },

  fit(least = SCALES[0]) {
    const [width, height] = ["width", "height"].map((side) => this.svg.getAttribute(side));
    const frame = this.svg.getBoundingClientRect();
    this.scale = Math.max(least, Math.min(1, frame.width / width, frame.height / height));
    this.x = Math.min(width, frame.width / this.scale) / 2;
    this.y = height / 2;
    this.apply();
  },

  reveal(node) {
    const [frame, box] = [this.svg, node].map((each) => each.getBoundingClientRect());
    const across = box.left < frame.left || box.right > frame.right;
    const down = box.top < frame.top || box.bottom > frame.bottom;
    const [[x, y], [toX, toY]] = [box, frame].map(middle);
    this.pan(across ? toX - x : 0, down ? toY - y : 0);
  },

  pan(across, down) {
    this.x -= across / this.scale;
    this.y -= down / this.scale;
    this.apply();
  },

  zoom(factor, at) {
    this.steered = true;
    const centre = middle(this.svg.getBoundingClientRect());
    const [across, down] = (at ?? centre).map((value, axis) => value - centre[axis]);
    this.pan(-across, -down);
    this.scale = Math.min(SCALES[1], Math.max(SCALES[0], this.scale * factor));
    this.pan(across, down);
  },

  apply() {
    const frame = this.svg.getBoundingClientRect();
    const [width, height] = [frame.width / this.scale, frame.height / this.scale];
    this.svg.setAttribute("viewBox", [this.x - width / 2, this.y - height / 2, width, height]);
  },
};

function middle(box) {
  return [box.left + box.width / 2, box.top + box.height / 2];
}

const pointers = new Map();
let dragged = 0;

function drag(event) {
  const [from, to] = [pointers.get(event.pointerId), [event.clientX, event.clientY]];
  if (!from) return;
  pointers.set(event.pointerId, to);
  const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  const other = [...pointers.values()].find((point) => point !== to);
  dragged += distance(from, to);
  if (dragged > DRAG_PIXELS) camera.steered = true;
  if (other) camera.zoom(distance(to, other) / (distance(from, other) || 1), other);
  else camera.pan(to[0] - from[0], to[1] - from[1]);
}

function wheel(event) {
  // A map among other content leaves plain scrolling to the page.
  const wanted = event.ctrlKey || event.target.closest(".explorer");
  if (!wanted || !event.target.closest(".map")) return;
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
  camera.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), [event.clientX, event.clientY]);
}

function click(event) {
  const zoom = event.target.closest("[data-zoom]")?.dataset.zoom;
  if (zoom) {
    camera.steered = true;
    return zoom === "fit" ? camera.fit() : camera.zoom(Number(zoom));
  }
  const wasDrag = event.detail && dragged > DRAG_PIXELS;
  if (wasDrag && event.target.closest(".map")) return event.preventDefault();
  const link = event.target.closest(".explorer a[href]");
  const address = link && new URL(link.getAttribute("href"), location.href);
  const here = address?.origin === location.origin && address.pathname === location.pathname;
  if (here && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    visit(address);
  }
}

function watchSearch(input) {
  let timer;
  const search = () => {
    const address = new URL(location.href);
    address.searchParams.set("q", input.value);
    history.replaceState(null, "", address);
    return load(address);
  };
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(search, TYPING_MS);
  });
  input.form.addEventListener("submit", async (event) => {
    event.preventDefault();
    clearTimeout(timer);
    await search();
    document.querySelector(".matches a")?.click();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.select();
  });
}

regions(document).forEach((region) => rendered.set(region.id, region.innerHTML));
document.documentElement.classList.add("scripted");
document.querySelectorAll("input[name=q]").forEach(watchSearch);
camera.attach();

addEventListener("pointerdown", (event) => {
  dragged = 0;
  if (event.button === 0 && event.target.closest(".map > svg")) {
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
  }
});
addEventListener("pointermove", drag);
addEventListener("pointerup", (event) => pointers.delete(event.pointerId));
addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
addEventListener("dragstart", (event) => pointers.size && event.preventDefault());
addEventListener("focusin", ({ target }) => {
  if (target.matches?.(".node:focus-visible")) camera.reveal(target);
});
addEventListener("wheel", wheel, { passive: false });
addEventListener("click", click);
addEventListener("resize", () => camera.attach());
addEventListener("popstate", () => load(location.href));
if (rendered.size) {
  document.addEventListener("visibilitychange", refresh);
  setInterval(refresh, REFRESH_MS);
}
