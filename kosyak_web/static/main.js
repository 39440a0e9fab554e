// Shows the screen that the address calls for.

import { Client } from "./api/client.js";
import { prepareSound, showInTitle } from "./attention.js";
import { passingDialogs } from "./dialog.js";
import { html, setText } from "./dom.js";
import { keepFocus } from "./focus.js";
import { switchLanguage, words } from "./language/index.js";
import { addressOf, linkTo, parseAddress, REVIEW, showInAddressBar } from "./links.js";
import { Lookout } from "./lookout.js";
import { loadPlace, placeOfLink, riskTo, seatAt } from "./places.js";
import { guardPresses } from "./presses.js";
import { acceptDroppedRecords } from "./review/open.js";
import { showReview } from "./review/review.js";
import { showJoin } from "./screens/join.js";
import { showLobby } from "./screens/lobby.js";
import { problemSheet } from "./screens/problem.js";
import { openRules } from "./screens/rules.js";
import { pinOnNextBoard } from "./table/notes.js";
import { showTable } from "./table/table.js";

const byId = (id) => document.getElementById(id);

let leaving = new AbortController();
let screen;

async function show() {
  const signal = clearScreen();
  const { link, placeId, problem } = parseAddress(location);
  let place = placeId && loadPlace(placeId);
  const client = new Client(signal, showConnection);
  const fail = async (error) => {
    const tried = place ?? link;
    const seat =
      error.reason === "BAD_TOKEN" && (await seatAt(client, tried.gameId).catch(() => {}));
    if (signal.aborted) return;
    clearScreen();
    byId("screen").append(problemSheet(error, tried, seat, show));
  };
  screen = {
    root: byId("screen"),
    actions: byId("actions"),
    client,
    signal,
    lookout: new Lookout(byId("call"), signal),
    goTo(other) {
      if (signal.aborted) return;
      showInAddressBar(addressOf(other));
      show();
    },
    fail,
    /** The game on the screen, if any, for the rules to speak of. */
    game: undefined,
  };
  try {
    if (link || place)
      screen.root.append(html("p", { class: "loading", role: "status" }, words.loading));
    if (link) {
      const opened = await placeOfLink(client, link);
      place = opened.place;
      if (!opened.isWhole) pinOnNextBoard(words.table.linkPartlyWrong);
    }
    if (location.hash === REVIEW && history.state?.record) showReview(screen, history.state);
    else if (place) await showPlace(place);
    else if (location.hash !== REVIEW && (problem || placeId))
      fail({ reason: problem ?? "noPlace" });
    else showLobby(screen);
  } catch (error) {
    fail(error);
  }
}

function showPlace(place) {
  // People copy and share the address, so a token that shows a hand or rules the table leaves it,
  // unless nothing else would keep that token.
  const staysInAddress =
    ["invitation", "spectator"].includes(place.role) || riskTo(place) === "blocked";
  showInAddressBar(staysInAddress ? linkTo(place) : addressOf(place));
  screen.lookout.watchFriends(place);
  return (place.role === "invitation" ? showJoin : showTable)(screen, place);
}

/** Gives the signal that aborts when the next screen is cleared in its turn. */
function clearScreen() {
  leaving.abort();
  leaving = new AbortController();
  screen = undefined;
  for (const dialog of passingDialogs()) dialog.close();
  for (const id of ["screen", "actions", "notice", "call"]) byId(id).replaceChildren();
  document.documentElement.lang = words.code;
  byId("home").textContent = words.kosyak;
  showInTitle({ here: "", elsewhere: "" });
  byId("rules").textContent = words.rules.title;
  const { code, label, name } = words.otherLanguage;
  Object.assign(byId("language"), {
    lang: code,
    textContent: label,
    ariaLabel: `${label}: ${name}`,
  });
  return leaving.signal;
}

function showConnection(isReachable) {
  setText(byId("notice"), isReachable ? "" : words.offline);
}

byId("rules").addEventListener("click", () => openRules(screen?.game));
byId("language").addEventListener("click", () => {
  switchLanguage();
  show();
});
addEventListener("hashchange", () => {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  show();
});
guardPresses();
keepFocus();
prepareSound();
acceptDroppedRecords();
show();
