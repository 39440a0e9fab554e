// What cards and seats are called.

import { isKnown, JOKER, RANKS, SUITS } from "../api/cards.js";
import { words } from "./index.js";

/** As in a card's corner. */
export const rankIndex = (rank) => words.rankIndices[RANKS.indexOf(rank)] ?? "?";

export const rankName = (rank) =>
  rank === JOKER ? words.joker : (words.ranks[RANKS.indexOf(rank)] ?? words.unknownCard);

export function cardName({ rank, suit }, declaredRank) {
  if (rank === JOKER) return declaredRank ? words.jokerAs(rankName(declaredRank)) : words.joker;
  if (!isKnown({ rank, suit })) return rankName(rank);
  return words.card(rankName(rank), words.suits[SUITS.indexOf(suit)]);
}

export function seatName(game, seat) {
  const called = ({ player: { name, bot } = {} }, number) =>
    name ??
    (bot
      ? (words.bots[bot] ?? bot)
      : number === game.viewerSeat
        ? words.you
        : words.player(number + 1));
  const names = game.seats.map(called);
  const namesakes = (upTo) => names.slice(0, upTo).filter((name) => name === names[seat]).length;
  return namesakes() > 1 ? `${names[seat]} ${namesakes(seat + 1)}` : names[seat];
}

/** Isolated, so that a name written right to left does not reorder the sentence round it. */
export const nameInSentence = (game, seat) => `\u2068${seatName(game, seat)}\u2069`;

export const listOf = (items, type = "conjunction") =>
  new Intl.ListFormat(words.code, { type }).format(items);
