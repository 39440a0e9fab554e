// Who may deal the next game, and whom it is waiting for.

import { words } from "../language/index.js";
import { listOf, nameOfOccupant } from "../language/names.js";
import { describeSeatChange } from "./commentary.js";
import { hasFriends, isPerson, occupantOf, OUTLIVES_HOST, ownSeat } from "./session.js";

const BY_AGREEMENT = ["NEXT_GAME_POLICY_ALL_SEATS", OUTLIVES_HOST];

/** Someone has offered another game, and this player has not answered. */
export function isAsked(game) {
  const own = game.seats[ownSeat(game)];
  return Boolean(own) && !hasAnswered(own) && game.seats.some(({ wantsNext }) => wantsNext);
}

/** The names of the buttons that this player has. */
export function waysToNextGame({ game, isHost }) {
  const own = game.seats[ownSeat(game)];
  if (!BY_AGREEMENT.includes(game.nextGamePolicy)) {
    if (isHost) return ["deal"];
    return own && game.nextGamePolicy !== "NEXT_GAME_POLICY_HOST_ONLY" ? ["ask"] : [];
  }
  if (own && !own.wantsNext) return ["ask", isAsked(game) && "decline"];
  return [own && "withdraw", isHost ? "dealNow" : own && mayGuestDeal(game) && "dealAsGuest"];
}

export function describeNextGame(game) {
  const text = words.result;
  const { seats } = game;
  const changes = [...seats.keys()]
    .filter((seat) => seats[seat].nextPlayer)
    .map((seat) => describeSeatChange(game, seat));
  if (!seats.some(({ wantsNext }) => wantsNext) || !hasFriends(game)) return changes.join(" ");
  const name = (seat) => nameOfOccupant(game, seat);
  const withPresence = (seat) =>
    seats[seat].connected ? name(seat) : `${name(seat)} (${words.table.away})`;
  const groups = [
    [text.ready, people(game).filter((seat) => seats[seat].wantsNext), name],
    [text.declined, people(game).filter((seat) => seats[seat].declinesNext), name],
    [text.awaited, others(game).filter((seat) => !hasAnswered(seats[seat])), withPresence],
  ];
  const sentences = groups
    .filter(([, group]) => group.length)
    .map(([tell, group, nameOf]) => tell(listOf(group.map(nameOf))));
  return [...changes, ...sentences].join(" ");
}

function mayGuestDeal(game) {
  const seats = others(game).map((seat) => game.seats[seat]);
  // If all have offered and there is no game, one of the server's limits was in the way.
  if (seats.every(({ wantsNext }) => wantsNext)) return true;
  if (game.nextGamePolicy !== OUTLIVES_HOST || seats.every((seat) => seat.declinesNext))
    return false;
  return seats.every((seat) => hasAnswered(seat) || !seat.connected);
}

const hasAnswered = ({ wantsNext, declinesNext }) => wantsNext || declinesNext;

const people = ({ seats }) => [...seats.keys()].filter((seat) => isPerson(occupantOf(seats[seat])));

const others = (game) => people(game).filter((seat) => seat !== ownSeat(game));
