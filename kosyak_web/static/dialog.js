// Modal dialogs. The title and the buttons stay in view, and what lies between them scrolls.

import { button, html } from "./dom.js";
import { words } from "./language/index.js";
import { allowForReaction } from "./presses.js";

/** `buttons` has a `[label, action, kind]` for each. Every one of them closes the dialog. */
export function openDialog(title, content, buttons = [[words.close, null, "primary"]]) {
  const body = html("div", { class: "content" }, content);
  // With no control in it to take the focus, a keyboard could not scroll it.
  if (!body.querySelector("button, input, a")) body.tabIndex = 0;
  const dialog = html(
    "dialog",
    { class: "sheet framed", "aria-label": title, onclose: () => dialog.remove() },
    html("h2", { tabindex: -1, autofocus: true }, title),
    body,
    html(
      "div",
      { class: "buttons" },
      buttons.map((each) => closingButton(...each)),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** As options for `addEventListener`, it ends the listening when the dialog closes. */
export function whileOpen(dialog) {
  const closed = new AbortController();
  dialog.addEventListener("close", () => closed.abort());
  return { signal: closed.signal };
}

/** Closes the dialog that it is in, so that the focus goes back, and then acts. */
export const closingButton = (label, action, kind) =>
  button(
    label,
    ({ currentTarget }) => {
      currentTarget.closest("dialog").close();
      action?.();
    },
    kind,
  );

/** For a dialog whose buttons act on the running game. */
export function closeWithGame(dialog) {
  dialog.classList.add("of-game");
  return dialog;
}

/** For a dialog that must outlast a change of the screen under it. */
export function keepOpen(dialog) {
  dialog.classList.add("lasting");
  return dialog;
}

export const passingDialogs = () => document.querySelectorAll("dialog:not(.lasting)");

/** Closes dialogs that the user did not ask to close. */
export function withdrawDialogs(dialogs = document.querySelectorAll(".of-game")) {
  for (const dialog of [...dialogs].reverse()) {
    if (!dialog?.open) continue;
    dialog.close();
    allowForReaction();
  }
}
