// What went wrong, in the page's own words: the server's messages are English, and for programmers.

import { button, html } from "../dom.js";
import { words } from "../language/index.js";
import { addressOf, HOME } from "../links.js";
import { hasOpened } from "../places.js";

const FINAL = ["badLink", "noPlace", "hasSeat"];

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

/**
 * `seat` is one that this browser has at the same table, if the token was refused.
 * The place is never forgotten here: a server on the wrong store knows no game and no token.
 */
export function problemSheet(error, place, seat, tryAgain) {
  if (!error.reason && !error.status) console.error(error);
  const isRefused = error.reason === "BAD_TOKEN" && place;
  const problem = isRefused ? { reason: seat ? "hasSeat" : whyRefused(place) } : error;
  const [href, label] = seat ? [addressOf(seat), words.alerts.toTable] : [HOME, words.newTable];
  return html(
    "section",
    { class: "sheet alone" },
    html("h1", { class: "unseen" }, words.kosyak),
    html("p", { role: "alert", tabindex: -1, "data-focus": true }, describeProblem(problem)),
    html(
      "div",
      { class: "buttons" },
      !FINAL.includes(problem.reason) && button(words.tryAgain, tryAgain),
      html("a", { class: "button primary", href }, label),
    ),
  );
}
