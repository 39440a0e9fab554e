// Where the keyboard's focus goes.

const HEIRS = [
  "dialog[open]:not(:has(~ dialog[open])) h2",
  ".result h2",
  ".stack[aria-disabled=false]",
  ".take",
  ".stack",
  "main [data-focus]",
  "main h1",
];

/** When the element that has the focus goes away, another one takes it. */
export function keepFocus() {
  let holder;
  addEventListener("focusin", ({ target }) => (holder = target));
  new MutationObserver(() => {
    if (holder && isShown(holder)) return;
    const heirs = HEIRS.flatMap((selector) => [...document.querySelectorAll(selector)]);
    // Remembered here too, because a window in the background gets no focus events.
    holder = heirs.find(isShown);
    holder?.focus({ preventScroll: true });
  }).observe(document.body, {
    subtree: true,
    childList: true,
    attributeFilter: ["hidden", "open"],
  });

  // The hand takes the focus by itself, which only a keyboard's user needs to see.
  addEventListener("keydown", () => document.body.classList.add("by-keyboard"));
  addEventListener("pointerdown", () => document.body.classList.remove("by-keyboard"));
}

/** Lets the arrow keys, Home and End go round a row of controls, also from outside it. */
export function moveFocusAlong(row, event) {
  const controls = [...row.children];
  const at = controls.indexOf(event.target);
  const [back, on] = [Math.max(at, 0) - 1, at + 1];
  const steps = { ArrowLeft: back, ArrowUp: back, ArrowRight: on, ArrowDown: on, Home: 0, End: -1 };
  const to = steps[event.key];
  if (to === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  controls.at(to % controls.length).focus();
}

const isShown = (element) =>
  element.isConnected && !element.closest?.("[hidden], dialog:not([open])");
