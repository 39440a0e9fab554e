// Leads from any link to its table, follows that from game to game, and sends the moves.

import { openAlerts, signalCall } from "../attention.js";
import { closeWithGame, closingButton, keepOpen, openDialog, withdrawDialogs } from "../dialog.js";
import { button, html, whileBusy } from "../dom.js";
import { words } from "../language/index.js";
import { noteTable, places, riskTo, updatePlace } from "../places.js";
import { allowForReaction } from "../presses.js";
import { describeProblem } from "../screens/problem.js";
import { updateOpenRules } from "../screens/rules.js";
import { Board } from "./board.js";
import {
  beingReplaced,
  dropDeadInvitations,
  dropReplacedControls,
  finishReplacement,
  joinRoles,
  withoutSeat,
} from "./controls.js";
import { confirm, openLog } from "./dialogs.js";
import { pinOnNextBoard } from "./notes.js";
import { headline } from "./outcome.js";
import { hasOpenSeat, openPlayers } from "./players.js";
import { Result } from "./result.js";
import { openSeat } from "./seat-choices.js";
import { hasFriends, mayResume, Session } from "./session.js";
import { openContinueElsewhere } from "./sharing.js";

// The game moved on first, or is gone, and the stream will show how.
const OVERTAKEN = ["STALE_TURN", "GAME_OVER", "NOT_ALLOWED", "BAD_TOKEN"];
const STREAM_LAG_MS = 4000;
const BEFORE_RELOAD_MS = 500;

export async function showTable(screen, place) {
  const { client, goTo } = screen;
  const unfinished = beingReplaced(place);
  if (unfinished) {
    await finishReplacementAndTell(client, unfinished);
    return goTo(place);
  }
  const { token, hostToken } = place;
  let game;
  try {
    game = await client.latestGame(place);
    noteTable(place, game, { isDismissed: false, isRevoked: false });
    await dropReplacedControls(client, place);
    const seat = joinRoles(place);
    if (seat) return goTo(seat);
    if (hostToken && !place.hostToken) pinOnNextBoard(words.table.controlsLost);
    await followTable(screen, new Session(screen, place, game));
  } catch (error) {
    const { reason } = error;
    if (reason === "BAD_TOKEN") {
      // This browser may have replaced that token itself.
      if (beingReplaced(place) || place.token !== token) return goTo(place);
      if (place.role === "seat" && place.hostToken) return goTo(await withoutSeat(client, place));
    }
    if (!game || (reason !== "BAD_CURSOR" && reason !== "GAME_NOT_FOUND")) throw error;
    // This game was deleted, or a backup was restored. The table says what there is now.
    await client.pause(BEFORE_RELOAD_MS);
    if (reason === "BAD_CURSOR") pinOnNextBoard(words.table.rewound);
    goTo(place);
  }
}

async function finishReplacementAndTell(client, place) {
  const text = words.players;
  const { signOut } = place;
  try {
    await finishReplacement(client, place);
    if (signOut) keepOpen(openDialog(text.signedOut, html("p", {}, text.signedOutEffect)));
  } catch (error) {
    // Another device took the controls first, which the table will say.
    if (error.reason !== "BAD_TOKEN") throw error;
  }
}

async function followTable(screen, session) {
  const { root, actions, client, signal } = screen;
  const { place } = session;
  const text = words.table;
  let board, firstSeen, result;
  signal.addEventListener("abort", () => board?.stop());
  session.addEventListener("slow", () => board.notes.showSlowCalls(session.slowCalls));

  /** Gives false if the call failed and may be made again. */
  async function send(calling) {
    try {
      const { game } = await calling;
      const isBehind = () =>
        session.game.gameId === game.gameId && session.game.sequence < game.sequence;
      setTimeout(() => isBehind() && client.reconnect(), STREAM_LAG_MS);
    } catch (error) {
      if (signal.aborted || OVERTAKEN.includes(error.reason)) return true;
      board.notes.pin({ text: describeProblem(error) });
      return false;
    }
    return true;
  }
  const boardActions = {
    move: (turn, play) => send(session.call(play ? "Play" : "Pass", { turn, ...play })),
    abort: () => send(session.callAsHost("AbortGame")),
    startClock: () =>
      send(session.isHost ? session.callAsHost("StartClock") : session.call("StartClock")),
    startNow: () => send(session.callAsHost("StartClock", { withoutLatecomers: true })),
    stopClock: () => send(session.callAsHost("StopClock")),
    help() {
      const { seatToMove, seats } = session.game;
      if (session.isHost && !seats[seatToMove].player?.open) openSeat(session, seatToMove);
      else openPlayers(session);
    },
  };
  const resignNow = () => whileBusy(resign, () => send(session.call("Resign")));
  const askToResign = () =>
    resign.ariaDisabled ||
    closeWithGame(confirm(text.resignQuestion, text.resignEffect, text.resign, resignNow));
  const resign = button(text.resign, askToResign, "quiet");
  const menu = button(words.menu, () => openMenu(session, boardActions), "quiet");

  function leaveBoard(ended) {
    board.stop();
    withdrawDialogs();
    if (result?.wasAskedToDeal) return;
    allowForReaction();
    pinOnNextBoard(text.nextBegun(ended.result ? headline(ended) : undefined));
  }

  for await (const { game, events } of client.follow(session.game.gameId, place.token)) {
    const isNewGame = !board || game.gameId !== session.game.gameId;
    const isFirstVisit = !place.firstSeen;
    if (board && isNewGame) leaveBoard(session.game);
    session.update((screen.game = game), events);
    signalCall(game);
    resign.hidden =
      Boolean(game.result) || !game.seats[game.viewerSeat] || game.seats[game.viewerSeat].resigned;
    // A hidden tab may get its hand later than the game.
    if (isNewGame || (game.hand && !firstSeen.hand)) firstSeen = rememberFirstSight(session);
    if (isNewGame) {
      if (!board) actions.append(resign, menu);
      [board, result] = [new Board(game, boardActions, session.isHost), undefined];
      root.replaceChildren(board.element);
      updateOpenRules(game);
      warnOfLosingTheSeat(board.notes, session);
    }
    if (events.some((event) => event.seatChanged)) dropDeadInvitations(session).catch(() => {});
    await board.advance(events, game);
    signal.throwIfAborted();
    if (game.result && !result) {
      withdrawDialogs();
      result = new Result(session, firstSeen);
      board.showResult(result.element);
      result.heading.focus();
    }
    result?.show();
    const hasLinksToSend = isFirstVisit && place.invitations && hasOpenSeat(game);
    if (hasLinksToSend && !document.querySelector("dialog[open]")) openPlayers(session);
  }
}

function openMenu(session, { startClock, stopClock }) {
  const { game, isHost } = session;
  const text = words.table;
  const mayPause = isHost && game.turnTimeout && !game.clockStopped && !game.result;
  const menu = openDialog(words.menu, [
    mayPause && closingButton(text.pause, stopClock),
    mayResume(game, isHost) && closingButton(text.resume, startClock),
    closingButton(words.players.title, () => openPlayers(session)),
    closingButton(words.alerts.title, openAlerts),
    closingButton(words.share.elsewhere, () => openContinueElsewhere(session.place)),
    closingButton(text.log, () => openLog(session)),
  ]);
  closeWithGame(menu).classList.add("narrow", "menu");
}

function warnOfLosingTheSeat(notes, { place, game }) {
  // Each table of friends is worth a warning, but not each quick game against the bots.
  const isWarned = place.isWarned || (!hasFriends(game) && places().some((each) => each.isWarned));
  const risk = place.role !== "spectator" && !isWarned && riskTo(place);
  if (risk)
    notes.pin({
      text: words.risks[risk],
      label: words.share.keepLink,
      action: () => openContinueElsewhere(place),
      onDismiss: () => updatePlace(place, { isWarned: true }),
    });
}

/** For the shuffle check. A hand seen in a past that a backup undid proves nothing, and is dropped. */
function rememberFirstSight({ place, game, events }) {
  const { gameId, commitment, sequence, hand } = game;
  let firstSeen = { gameId, commitment, sequence, hand, time: events.at(-1).time };
  const earlier = place.firstSeen;
  if (earlier?.gameId === gameId) {
    const isUndone = earlier.time && earlier.time !== events[earlier.sequence - 1]?.time;
    const { commitment } = earlier;
    firstSeen = isUndone || !earlier.hand ? { ...firstSeen, commitment } : earlier;
  }
  updatePlace(place, { firstSeen });
  return firstSeen;
}
