// Shows the screen that the address calls for.

import { Client } from "./api/client.js";
import { button, html, setText } from "./dom.js";
import { switchLanguage, words } from "./language/index.js";
import { addressOf, HOME, parseFragment } from "./links.js";
import { showJoin } from "./screens/join.js";
import { showLobby } from "./screens/lobby.js";
import { openRules } from "./screens/rules.js";
import { forgetPlace, loadPlace, placeFor } from "./storage.js";
import { showTable } from "./table/table.js";

const byId = (id) => document.getElementById(id);

let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  resetFrame();
  const place = placeInAddress();
  const fail = (error) => signal.aborted || showProblem(error, place);
  const screen = {
    root: byId("screen"),
    actions: byId("actions"),
    client: new Client(signal, (reachable) =>
      setText(byId("notice"), reachable ? "" : words.offline),
    ),
    signal,
    refresh: show,
    fail,
  };
  try {
    if (!location.hash) showLobby(screen);
    else if (!place) fail({ reason: location.hash.startsWith("#table/") ? "noPlace" : "badLink" });
    else if (place.role === "invitation") await showJoin(screen, place);
    else await showTable(screen, place);
  } catch (error) {
    fail(error);
  }
}

/** Takes a link's token out of the address bar, from where people copy and share it. */
function placeInAddress() {
  const { role, gameId, token, placeId } = parseFragment(location.hash);
  if (!role) return loadPlace(placeId);
  const place = placeFor(role, gameId, token);
  history.replaceState(null, "", addressOf(place));
  return place;
}

function resetFrame() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const id of ["screen", "actions", "notice"]) byId(id).replaceChildren();
  document.documentElement.lang = words.code;
  document.title = byId("home").textContent = words.kosyak;
  byId("rules").textContent = words.rules.title;
  const { code, label, name } = words.otherLanguage;
  Object.assign(byId("language"), {
    lang: code,
    textContent: label,
    ariaLabel: `${label}: ${name}`,
  });
}

function showProblem(error, place) {
  leaving.abort();
  resetFrame();
  if (!error.reason) console.error(error);
  if (error.reason === "GAME_NOT_FOUND") forgetPlace(place);
  const usedUp = error.reason === "BAD_TOKEN" && place.role === "invitation";
  const problem = words.problems[usedUp ? "usedInvitation" : error.reason];
  byId("screen").append(
    html(
      "section",
      { class: "sheet alone" },
      html("p", { role: "alert" }, problem ?? words.problems.other(error.message)),
      !problem && button(words.tryAgain, show),
      html("a", { class: "button primary", href: HOME }, words.newTable),
    ),
  );
}

byId("rules").addEventListener("click", openRules);
byId("language").addEventListener("click", () => {
  switchLanguage();
  show();
});
// The hand takes the focus at each turn, which only a keyboard's user needs to see.
addEventListener("keydown", () => document.body.classList.add("by-keyboard"));
addEventListener("pointerdown", () => document.body.classList.remove("by-keyboard"));
addEventListener("hashchange", show);
show();
