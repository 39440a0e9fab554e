// Builds elements. Text only ever becomes a text node, so a name cannot become markup.

export const html = (tag, ...rest) => fill(document.createElement(tag), ...rest);

export const svg = (tag, ...rest) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), ...rest);

export const button = (label, onclick, kind = "") =>
  html("button", { type: "button", class: `button ${kind}`, onclick }, label);

/** Its `control` is the box. */
export const checkbox = (label, isChecked) =>
  html(
    "label",
    { class: "checkbox" },
    html("input", { type: "checkbox", checked: Boolean(isChecked) }),
    label,
  );

/** Sets CSS variables. */
export function styled(element, variables) {
  for (const [name, value] of Object.entries(variables))
    element.style.setProperty(`--${name}`, value);
  return element;
}

/** Leaves the same text alone, so that a screen reader does not say it again. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Does nothing while `work` is at it. The control is not `disabled`, which would lose the focus. */
export async function whileBusy(control, work) {
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  try {
    await work();
  } finally {
    control.ariaDisabled = null;
  }
}

export const busyButton = (label, work, kind) =>
  button(label, ({ currentTarget }) => whileBusy(currentTarget, work), kind);

function fill(element, attributes = {}, ...children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}
