// No control is pressed by accident.
//
// Taps in quick succession at one spot, or the repeats of one key, make one gesture. A gesture
// presses one control at most, and only a control that was there when the gesture began.
// A control inside `[data-repeats]` is meant to be pressed again and again, and is exempt.

const CONTROLS = "button, a, summary";
// Systems count two clicks up to 500 ms apart as a double click.
const GESTURE_GAP_MS = 550;
const SAME_SPOT_PX = { mouse: 8, other: 40 };
const REACTION_MS = 500;

const appearedAt = new WeakMap();
let gesture;

/** For when the page takes away what a finger may already be on its way to. */
export function allowForReaction() {
  markNew(document.body, REACTION_MS);
}

export function guardPresses() {
  const listen = (type, listener) => addEventListener(type, listener, { capture: true });
  for (const type of ["pointerdown", "keydown"]) listen(type, begin);
  for (const type of ["pointerup", "keyup"])
    listen(type, ({ timeStamp }) => gesture && (gesture.lastAt = timeStamp));
  listen("click", judge);
  new MutationObserver((changes) => changes.forEach(noteAppearance)).observe(document.body, {
    subtree: true,
    childList: true,
    attributeFilter: ["hidden", "aria-disabled", "open"],
    attributeOldValue: true,
  });
}

function begin({ key, repeat, pointerType, clientX: x = 0, clientY: y = 0, timeStamp }) {
  const goesOn =
    gesture &&
    gesture.key === key &&
    (repeat || timeStamp - gesture.lastAt < GESTURE_GAP_MS) &&
    Math.hypot(x - gesture.x, y - gesture.y) <= (SAME_SPOT_PX[pointerType] ?? SAME_SPOT_PX.other);
  // A key that repeats with no gesture was pressed elsewhere, as in the address bar.
  if (!goesOn) gesture = { key, x, y, beganAt: timeStamp, hasPressed: Boolean(repeat) };
  gesture.lastAt = timeStamp;
}

function judge(event) {
  const control = event.target.closest?.(CONTROLS);
  // A screen reader clicks with no gesture.
  const isOfGesture = gesture && event.timeStamp - gesture.lastAt < GESTURE_GAP_MS;
  if (!control || !isOfGesture) return;
  const isSpent = gesture.hasPressed && !control.closest("[data-repeats]");
  if (isSpent || appearedAfter(control, gesture.beganAt)) {
    event.preventDefault();
    event.stopImmediatePropagation();
  }
  gesture.hasPressed = true;
}

function noteAppearance({ target, addedNodes, attributeName, oldValue }) {
  for (const node of addedNodes) markNew(node);
  if (!attributeName || target.getAttribute(attributeName) === oldValue) return;
  // A dialog that closes uncovers the whole page.
  if (target.matches("dialog")) markNew(document.body);
  else if (attributeName !== "open") markNew(target);
}

function markNew(node, inMs = 0) {
  appearedAt.set(node, Math.max(appearedAt.get(node) ?? 0, performance.now() + inMs));
}

const appearedAfter = (node, time) =>
  Boolean(node) && (appearedAt.get(node) > time || appearedAfter(node.parentNode, time));
