// Who may deal the next game, and whom it is waiting for.

import { words } from "../language/index.js";
import { listOf, nameOfOccupant } from "../language/names.js";
import { describeSeatChange } from "./commentary.js";
import { hasFriends, isPerson, occupantOf, ownSeat } from "./session.js";

const isByAgreement = (game) => game.nextGamePolicy === "NEXT_GAME_POLICY_ALL_SEATS";

/** "ask" as a seat, "deal" as the host, "dealNow" without those who have not agreed, or nothing. */
export function wayToNextGame({ game, isHost }) {
  const own = game.seats[ownSeat(game)];
  if (isByAgreement(game)) return own && !own.wantsNext ? "ask" : isHost && "dealNow";
  if (isHost) return "deal";
  return own && game.nextGamePolicy !== "NEXT_GAME_POLICY_HOST_ONLY" && "ask";
}

export function describeNextGame(game) {
  const text = words.result;
  const seats = [...game.seats.keys()];
  const changes = seats
    .filter((seat) => game.seats[seat].nextPlayer)
    .map((seat) => describeSeatChange(game, seat));
  const people = seats.filter((seat) => isPerson(occupantOf(game.seats[seat])));
  const ready = people.filter((seat) => game.seats[seat].wantsNext);
  if (!ready.length || !hasFriends(game)) return changes.join(" ");
  const awaited = people.filter((seat) => !ready.includes(seat) && seat !== ownSeat(game));
  const name = (seat) => nameOfOccupant(game, seat);
  const withPresence = (seat) =>
    game.seats[seat].connected ? name(seat) : `${name(seat)} (${words.table.offline})`;
  return [
    ...changes,
    text.ready(listOf(ready.map(name))),
    ...(awaited.length ? [text.awaited(listOf(awaited.map(withPresence)))] : []),
  ].join(" ");
}
