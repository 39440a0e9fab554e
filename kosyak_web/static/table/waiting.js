// Whom a game is waiting for, and for how long.

import { serverNow } from "../api/connect.js";
import { isPerson } from "./session.js";

// It runs on with no connection: the page cannot tell whether the server's clock has stopped too.
const secondsTo = (deadline) =>
  deadline && Math.max(0, (Date.parse(deadline) - serverNow()) / 1000);

/** With the seat's time bank. Nothing if the seat to move is not timed. */
export const secondsForMove = ({ turnDeadline, turnTimeLeft }) =>
  turnTimeLeft ? parseFloat(turnTimeLeft) : secondsTo(turnDeadline);

/** Nothing if the clock waits for as long as it takes. */
export const secondsToClockStart = (game) => secondsTo(game.showUpDeadline);

export const isClockWaiting = (game, events) =>
  Boolean(game.turnTimeout) && !game.result && !events.some((event) => event.clockStarted);

/** The seat to move has nobody in it, and no clock will move for it. */
export function isStuck({ seats, seatToMove, turnDeadline, showUpDeadline }) {
  const seat = seats[seatToMove];
  if (!seat || seat.resigned || turnDeadline || showUpDeadline) return false;
  return seat.player?.open || (isPerson(seat.player) && !seat.connected);
}

export const onlyBotsPlayOn = (game) =>
  !game.result &&
  game.seats[game.viewerSeat]?.resigned &&
  game.seats.every(({ player, resigned }) => player?.bot || resigned);
