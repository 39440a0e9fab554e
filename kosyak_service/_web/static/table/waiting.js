// Whom a game is waiting for, and for how long.

import { serverNow } from "../api/connect.js";

const SILENT_FROM_SECONDS = 30;

const secondsSince = ({ time }) => (serverNow() - Date.parse(time)) / 1000;

/** How long another person has been to move with no clock running; 0 until that is worth saying. */
export function silentSeconds(game, events) {
  const { player = {}, resigned } = game.seats[game.seatToMove] ?? {};
  const isAnotherPerson = !player.bot && !resigned && game.seatToMove !== game.viewerSeat;
  if (game.result || game.turnDeadline || !isAnotherPerson) return 0;
  const isArrival = ({ invitationAccepted, seatShownUp }) =>
    (invitationAccepted ?? seatShownUp)?.seat === game.seatToMove;
  const began = events.findLast((event) => event.turn !== game.turn || isArrival(event));
  return secondsSince(began) >= SILENT_FROM_SECONDS ? secondsSince(began) : 0;
}

export const isClockWaiting = (game, events) =>
  Boolean(game.turnTimeout) && !game.result && !events.some((event) => event.clockStarted);

/** Nothing if the clock waits for as long as it takes. */
export const secondsToClockStart = ({ showUpDeadline }) =>
  showUpDeadline && Math.max(0, (Date.parse(showUpDeadline) - serverNow()) / 1000);

export const onlyBotsPlayOn = (game) =>
  !game.result &&
  game.seats[game.viewerSeat]?.resigned &&
  game.seats.every(({ player, resigned }) => player?.bot || resigned);
