// When the element that has the keyboard's focus goes away, another one takes it.

const HEIRS = [
  "dialog[open]:not(:has(~ dialog[open])) h2",
  ".result h2",
  ".stack[aria-disabled=false]",
  ".take",
  ".stack",
  "main [data-focus]",
  "main h1",
];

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

  // The hand takes the focus at each turn, which only a keyboard's user needs to see.
  addEventListener("keydown", () => document.body.classList.add("by-keyboard"));
  addEventListener("pointerdown", () => document.body.classList.remove("by-keyboard"));
}

const isShown = (element) =>
  element.isConnected && !element.closest?.("[hidden], dialog:not([open])");
