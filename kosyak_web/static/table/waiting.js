// Whom a game is waiting for, and for how long. `now` is by the server's clock.

import { isPerson } from "./session.js";

const secondsTo = (deadline, now) => deadline && Math.max(0, (Date.parse(deadline) - now) / 1000);

/** Nothing if the seat to move is not timed. */
export const secondsForMove = ({ turnDeadline, turnTimeLeft }, now) =>
  turnTimeLeft ? parseFloat(turnTimeLeft) : secondsTo(turnDeadline, now);

/** Nothing if the clock waits for as long as it takes. */
export const secondsToClockStart = (game, now) => secondsTo(game.showUpDeadline, now);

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
