// How a game ended, in words.

import { words } from "../language/index.js";
import { listOf, nameInSentence } from "../language/names.js";
import { departureOf } from "./commentary.js";
import { hasFriends } from "./session.js";

export function headline(game) {
  const text = words.result;
  const { winners = [] } = game.result;
  if (!winners.length) return text.nobody;
  if (winners.includes(game.viewerSeat)) return winners.length > 1 ? text.youShare : text.youWin;
  const names = winners.map((seat) => nameInSentence(game, seat));
  return names.length > 1 ? text.winners(listOf(names)) : text.winner(names[0]);
}

export function explain(game) {
  const hasResigned = game.seats[game.viewerSeat]?.resigned;
  const own = hasResigned && words.result.youResigned[departureOf(game, game.viewerSeat)];
  const isAllSaid = own && game.result.reason === "END_REASON_RESIGNATION";
  return [own, !isAllSaid && reasonFor(game)].filter(Boolean).join(" ");
}

export function reasonFor(game) {
  const text = words.result;
  const { reason, abortCause } = game.result;
  const resigned = [...game.seats.keys()].filter((seat) => game.seats[seat].resigned);
  if (reason === "END_REASON_WENT_OUT") {
    const out = resigned.find((seat) => !game.seats[seat].cardCount);
    if (out !== undefined)
      return text.resignedHandOut(out === game.viewerSeat ? null : nameInSentence(game, out));
  }
  if (reason === "END_REASON_RESIGNATION" && resigned.length === 1)
    return text.oneResigned[departureOf(game, resigned[0])](nameInSentence(game, resigned[0]));
  // Someone who plays alone knows of no host.
  if (abortCause === "ABORT_CAUSE_HOST" && !hasFriends(game)) return text.reasons[reason];
  return text.abortCauses[abortCause] ?? text.reasons[reason] ?? text.otherReason;
}
