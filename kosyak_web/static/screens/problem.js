// What went wrong, in the page's own words: the server's messages are English, and for programmers.

import { button, html } from "../dom.js";
import { words } from "../language/index.js";
import { HOME } from "../links.js";
import { hasOpened } from "../places.js";

const FINAL = ["badLink", "noPlace"];

export function describeProblem({ reason, status }) {
  const text = words.problems;
  if (Object.hasOwn(text.reasons, reason)) return text.reasons[reason];
  return reason || status ? text.refused(reason ?? `HTTP ${status}`) : text.ownFault;
}

/** A token that has worked here is not wrong, so the host has taken it back. */
function whyRefused(place) {
  if (place.role === "invitation") return "usedInvitation";
  if (!hasOpened(place)) return "BAD_TOKEN";
  return place.role === "seat" ? "seatTakenBack" : "linkReplaced";
}

/** The place is never forgotten here: a server on the wrong store knows no game and no token. */
export function problemSheet(error, place, tryAgain) {
  if (!error.reason && !error.status) console.error(error);
  return html(
    "section",
    { class: "sheet alone" },
    html("h1", { class: "unseen" }, words.kosyak),
    html(
      "p",
      { role: "alert", tabindex: -1, "data-focus": true },
      describeProblem(
        error.reason === "BAD_TOKEN" && place ? { reason: whyRefused(place) } : error,
      ),
    ),
    html(
      "div",
      { class: "buttons" },
      !FINAL.includes(error.reason) && button(words.tryAgain, tryAgain),
      html("a", { class: "button primary", href: HOME }, words.newTable),
    ),
  );
}
