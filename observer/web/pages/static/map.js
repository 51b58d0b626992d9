// Lets a map pan and zoom.

const DRAG_PIXELS = 4;
const READABLE_SCALE = 0.7;
const SCALES = [0.1, 2.5];

// The camera outlives the drawing, so that the map holds still when it is replaced.

export const camera = {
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
  if (wasDrag && event.target.closest(".map")) event.preventDefault();
}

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
