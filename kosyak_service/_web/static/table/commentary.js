// The game in words.

import { words } from "../language/index.js";
import { cardName, listOf, nameInSentence, rankName } from "../language/names.js";

const WARN_FROM_KOSYAKS = 3;

/** Nothing for a kind of event that needs no words, or that this page does not know. */
export function describeEvent(game, event) {
  const text = words.log;
  const who = ({ seat }) => (seat === game.viewerSeat ? null : nameInSentence(game, seat));
  const {
    cardPlayed: played,
    pileTaken: taken,
    seatResigned,
    invitationAccepted,
    tokenReplaced,
  } = event;
  const sentence =
    (played && text.played(who(played), cardName(played.card, played.declaredRank))) ||
    (taken && text.took(who(taken), taken.cards.length)) ||
    (event.pileDiscarded && text.discarded) ||
    (seatResigned && text.resigned(who(seatResigned))) ||
    (invitationAccepted && text.joined(who(invitationAccepted))) ||
    (tokenReplaced && text.replaced(who(tokenReplaced)));
  return sentence && event.mover === "MOVER_CLOCK" ? `${text.timeUp} ${sentence}` : sentence;
}

export function describeTurn(game) {
  const text = words.table;
  const { seatToMove, viewerSeat, legalPlays, pile } = game;
  if (game.result) return "";
  if (legalPlays && !pile) return text.lead;
  if (legalPlays) {
    const ranks = new Set(legalPlays.map(({ card }) => rankName(card.rank)));
    return text.follow(listOf(ranks, "disjunction"));
  }
  if (game.canPass) return text.mustTake;
  if (game.seats[viewerSeat]?.resigned) return text.youResigned;
  const name = nameInSentence(game, seatToMove);
  const turn = game.seats[seatToMove].player?.open ? text.waitingFor(name) : text.theirTurn(name);
  return viewerSeat === undefined ? `${text.watching} · ${turn}` : turn;
}

export function deadlockWarning({ quietTurns, rules, seats, pile, result }) {
  if (!quietTurns || result) return "";
  // Each kosyak is two quiet turns, a lead and a pass, but the lead of this pile is counted already.
  const turnsLeft = rules.deadlockCircles * seats.length - quietTurns + (pile ? 1 : 0);
  const kosyaks = Math.max(1, Math.ceil(turnsLeft / 2));
  return kosyaks <= WARN_FROM_KOSYAKS ? words.table.deadlock(kosyaks) : "";
}
