import { button, html, openDialog } from "../dom.js";
import { words } from "../language/index.js";

export function openRules() {
  const sections = words.rules.sections.map(([title, text]) => [
    html("dt", {}, title),
    html("dd", {}, text),
  ]);
  const dialog = openDialog(
    words.rules.title,
    html("dl", { class: "rules" }, sections),
    button(words.close, () => dialog.close(), "primary"),
  );
}
