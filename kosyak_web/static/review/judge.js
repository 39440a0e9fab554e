// The rules, as far as it takes to tell whether a record's result follows from its moves.
// See docs/rules.md.

import { cardKey, JOKER, RANKS } from "../api/cards.js";

/** Every option that this file knows, with its default. */
export const USUAL_RULES = {
  jokerOptional: false,
  jokerAnyRank: false,
  deadlockCircles: 5,
  turnLimit: 2000,
};

export class Judge {
  turn = 1;
  resigned = [];
  /** As in a record. Unset while the game goes on. */
  endReason;
  #quietTurns = 0;
  #rules;
  #seatToMove;

  constructor(rules, leader) {
    this.#rules = rules;
    this.#seatToMove = leader;
  }

  /** `move` is "resign", "pass" or a play. */
  allows(seat, move, hand, pile) {
    if (this.endReason) return false;
    if (move === "resign") return !this.resigned.includes(seat);
    if (seat !== this.#seatToMove) return false;
    const { jokerOptional, jokerAnyRank } = this.#rules;
    const last = pile.at(-1);
    const follows = (rank) => !last || areNeighbours(rank, last.declaredRank ?? last.card.rank);
    if (move === "pass")
      return last && !hand.some(({ rank }) => (rank === JOKER ? !jokerOptional : follows(rank)));
    const { card, declaredRank } = move;
    if (!hand.map(cardKey).includes(cardKey(card))) return false;
    if (card.rank !== JOKER) return follows(card.rank);
    return declaredRank && (jokerAnyRank || follows(declaredRank));
  }

  /** Takes the position after the move, with a full pile not yet discarded. */
  note(seat, move, { hands, pile }) {
    if (move === "resign") {
      if (this.resigned.push(seat) === hands.length - 1) this.endReason = "RESIGNATION";
      return;
    }
    const { deadlockCircles, turnLimit } = this.#rules;
    const isFull = pile.length === hands.length;
    this.#seatToMove = isFull ? seat : (seat + 1) % hands.length;
    this.#quietTurns = pile.length > 1 ? 0 : this.#quietTurns + 1;
    if (!hands[seat].length) this.endReason = "WENT_OUT";
    else if (move === "pass" && this.#quietTurns >= deadlockCircles * hands.length)
      this.endReason = "DEADLOCK";
    else if (this.turn >= turnLimit && (isFull || !pile.length)) this.endReason = "TURN_LIMIT";
    this.turn++;
  }

  /** An aborted game's moves just stop, unless it is void: then they may finish it. */
  result(hands, claimedReason) {
    if (!this.endReason || claimedReason === "ABORTED") return { reason: "ABORTED", winners: [] };
    const playing = [...hands.keys()].filter((seat) => !this.resigned.includes(seat));
    const fewest = Math.min(...playing.map((seat) => hands[seat].length));
    const winners = playing.filter((seat) => hands[seat].length === fewest);
    return { reason: this.endReason, winners };
  }
}

const areNeighbours = (one, other) =>
  [1, RANKS.length - 1].includes(Math.abs(RANKS.indexOf(one) - RANKS.indexOf(other)));
