// Leads from any link to its table's current game, follows that to its end, and sends the moves.

import { closingButton, openDialog, withdrawDialogs } from "../dialog.js";
import { button } from "../dom.js";
import { words } from "../language/index.js";
import { addressOf, showInAddressBar } from "../links.js";
import { neighboursOf, noteTable, placeFor, places, riskTo, updatePlace } from "../places.js";
import { describeProblem } from "../screens/problem.js";
import { Board } from "./board.js";
import { confirm, openLog } from "./dialogs.js";
import { showEnding } from "./ending.js";
import { hasOpenSeat, openPlayers, openSeat } from "./players.js";
import { Session } from "./session.js";
import { openContinueElsewhere } from "./sharing.js";

// The game moved on first, or is gone, and the stream will show how.
const OVERTAKEN = ["STALE_TURN", "GAME_OVER", "NOT_ALLOWED", "BAD_TOKEN"];
const STREAM_LAG_MS = 4000;
const BEFORE_RELOAD_MS = 500;

let wasRewound = false;

export async function showTable(screen, place) {
  const { client, refresh } = screen;
  const goTo = (other) => {
    showInAddressBar(addressOf(other));
    refresh();
  };
  let game;
  try {
    game = await client.latestGame(place);
    noteTable(place, game, { isDismissed: false, isRevoked: false });
    const seat = joinRoles(place);
    if (seat) return goTo(seat);
    await followGame(screen, new Session(client, place, game));
  } catch (error) {
    const { reason } = error;
    if (reason === "BAD_TOKEN" && place.role === "seat" && place.hostToken)
      return goTo(await withoutSeat(client, place));
    if (!game || (reason !== "BAD_CURSOR" && reason !== "GAME_NOT_FOUND")) throw error;
    // This game was deleted, or a backup was restored. The table says what there is now.
    await client.pause(BEFORE_RELOAD_MS);
    wasRewound = reason === "BAD_CURSOR";
    refresh();
  }
}

/** A seat gains the host's controls that this browser has. Gives the seat, if `place` is not it. */
function joinRoles(place) {
  const all = [place, ...neighboursOf(place)];
  const host = all.find(({ hostToken }) => hostToken);
  const seat = all.find(({ role, isRevoked }) => role === "seat" && !isRevoked);
  if (!host || !seat || place.role === "spectator") return undefined;
  const { hostToken, spectatorToken, invitations = seat.invitations } = host;
  updatePlace(seat, { hostToken, spectatorToken, invitations });
  if (seat === place) return undefined;
  updatePlace(place, { isDismissed: true });
  return seat;
}

/** A host whose own seat was given away goes on as the host alone. */
async function withoutSeat(client, place) {
  const { hostToken, spectatorToken, invitations } = place;
  const { gameId } = await client.latestGame({ ...place, token: hostToken });
  updatePlace(place, { isRevoked: true, isDismissed: true });
  return placeFor({
    role: "host",
    gameId,
    token: hostToken,
    hostToken,
    spectatorToken,
    invitations,
  });
}

async function followGame(screen, session) {
  const { root, actions, client, signal } = screen;
  const { place } = session;
  const text = words.table;
  let board, firstSeen;

  /** Gives false if the call failed and may be made again. */
  async function send(calling) {
    try {
      const { game } = await calling;
      const checkStream = () => session.game.sequence < game.sequence && client.reconnect();
      setTimeout(checkStream, STREAM_LAG_MS);
    } catch (error) {
      if (signal.aborted || OVERTAKEN.includes(error.reason)) return true;
      board.notes.pin({ text: describeProblem(error) });
      return false;
    }
    return true;
  }
  const boardActions = {
    move: (turn, play) => send(session.call(play ? "Play" : "Pass", { turn, ...play })),
    skip: () => send(session.callAsHost("AbortGame")),
    startClock: () => send(session.callAsHost("StartClock")),
    help() {
      const { seatToMove, seats } = session.game;
      if (session.isHost && !seats[seatToMove].player?.open) openSeat(session, seatToMove);
      else openPlayers(session);
    },
  };
  const askToResign = () =>
    confirm(text.resignQuestion, text.resignEffect, text.resign, () =>
      send(session.call("Resign")),
    );
  const resign = button(text.resign, askToResign, "quiet");

  for await (const { game, events } of client.follow(session.game.gameId, place.token)) {
    session.update((screen.game = game), events);
    resign.hidden =
      Boolean(game.result) || !game.seats[game.viewerSeat] || game.seats[game.viewerSeat].resigned;
    const isFirstVisit = !place.firstSeen;
    if (!board) {
      firstSeen = rememberFirstSight(session);
      board = new Board(game, boardActions, session.isHost, signal);
      root.replaceChildren(board.element);
      actions.append(
        resign,
        button(words.menu, () => openMenu(session), "quiet"),
      );
      pinWarnings(board.notes, session);
    }
    await board.advance(events, game);
    signal.throwIfAborted();
    if (isFirstVisit && place.invitations && hasOpenSeat(game)) openPlayers(session);
    const isYourTurn = game.legalPlays || game.canPass;
    document.title = isYourTurn ? `${text.yourTurn} · ${words.kosyak}` : words.kosyak;
  }
  withdrawDialogs();
  await showEnding(screen, session, board, firstSeen);
}

function openMenu(session) {
  openDialog(words.menu, [
    closingButton(words.players.title, () => openPlayers(session)),
    closingButton(words.share.elsewhere, () => openContinueElsewhere(session.place)),
    closingButton(words.table.log, () => openLog(session)),
  ]).classList.add("narrow");
}

function pinWarnings(notes, { place, game }) {
  // Each table of friends is worth a warning, but not each quick game against the bots.
  const isAlone = game.seats.filter(({ player }) => !player?.bot).length === 1;
  const isWarned = place.isWarned || (isAlone && places().some((other) => other.isWarned));
  const risk = place.role !== "spectator" && !isWarned && riskTo(place);
  if (risk)
    notes.pin({
      text: words.risks[risk],
      label: words.share.keepLink,
      action: () => openContinueElsewhere(place),
      onDismiss: () => updatePlace(place, { isWarned: true }),
    });
  if (wasRewound) notes.pin({ text: words.table.rewound });
  wasRewound = false;
}

/** For the shuffle check. A hand seen in a past that a backup undid proves nothing, and is dropped. */
function rememberFirstSight({ place, game, events }) {
  const { gameId, commitment, sequence, hand } = game;
  let firstSeen = { gameId, commitment, sequence, hand, time: events.at(-1).time };
  const earlier = place.firstSeen;
  if (earlier?.gameId === gameId) {
    const isUndone = earlier.time && earlier.time !== events[earlier.sequence - 1]?.time;
    firstSeen = isUndone ? { ...firstSeen, commitment: earlier.commitment } : earlier;
  }
  updatePlace(place, { firstSeen });
  return firstSeen;
}
