// Cards in flight. Every function resolves when its movement is over.

const stillness = matchMedia("(prefers-reduced-motion: reduce)");

export const rest = (ms) => new Promise((resolve) => setTimeout(resolve, document.hidden ? 0 : ms));

/** Brings an element from a box on the screen to where it lies. */
export const flyFrom = (element, box, ms) =>
  fly(element, box, ms, { direction: "reverse", easing: "ease-in" });

export const flyTo = (element, box, ms) =>
  fly(element, box, ms, { fill: "forwards", easing: "ease-in-out" });

function fly(element, box, ms, options) {
  if (stillness.matches) return rest(0);
  const own = element.getBoundingClientRect();
  const x = box.x + box.width / 2 - (own.x + own.width / 2);
  const y = box.y + box.height / 2 - (own.y + own.height / 2);
  const scale = Math.min(1, box.height / own.height);
  const frames = [
    { translate: "0 0", scale: 1 },
    { translate: `${x}px ${y}px`, scale },
  ];
  element.animate(frames, { duration: ms, ...options });
  return rest(ms);
}
