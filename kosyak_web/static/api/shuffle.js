// Checks a finished game against the shuffle that the server committed to. See docs/rules.md.

import { cardKey, isKnown, JOKER, RANKS, SUITS } from "./cards.js";
import { sha256 } from "./sha256.js";

const DECK = [
  ...RANKS.flatMap((rank) => SUITS.map((suit) => cardKey({ rank, suit }))),
  JOKER,
  JOKER,
];
const DECKS_BY_PLAYERS = { 2: 1, 3: 2, 4: 2, 5: 3 };
const CHOSEN_KINDS = ["DEAL_KIND_SEEDED", "DEAL_KIND_ARRANGED"];

const hash = (text) => sha256(`kosyak/1/${text}`);

/**
 * Gives "fair", "wrongSeed", "wrongDeal", "chosen" if the game's creator chose the deal, or
 * "unknown" for a newer server's kind of deal or card.
 * `firstSeen` is the `commitment`, `sequence` and `hand` that this browser saw first: what the
 * server says at the end proves nothing by itself.
 */
export function checkShuffle(game, events, firstSeen) {
  if (!firstSeen.commitment) return CHOSEN_KINDS.includes(game.dealKind) ? "chosen" : "unknown";
  if (hash(`commit/${game.seed}`) !== firstSeen.commitment) return "wrongSeed";
  const dealt = [
    ...events.flatMap(({ cardPlayed }) => cardPlayed?.card ?? []),
    ...game.result.hands.flatMap(({ cards = [] }) => cards),
  ];
  if (game.dealKind !== "DEAL_KIND_SHUFFLED" || !dealt.every(isKnown)) return "unknown";
  const hands = deal(game.seed, game.seats.length, game.dealer);
  for (const { sequence, cardPlayed, pileTaken } of events) {
    if (pileTaken) hands[pileTaken.seat].push(...pileTaken.cards.map(cardKey));
    if (cardPlayed) {
      const position = hands[cardPlayed.seat].indexOf(cardKey(cardPlayed.card));
      if (position < 0) return "wrongDeal";
      hands[cardPlayed.seat].splice(position, 1);
    }
    const wasSeen = sequence === firstSeen.sequence && firstSeen.hand;
    if (wasSeen && !holds(hands[game.viewerSeat], firstSeen.hand)) return "wrongDeal";
  }
  const leftOver = game.result.hands;
  return hands.every((hand, seat) => holds(hand, leftOver[seat].cards)) ? "fair" : "wrongDeal";
}

function deal(seed, players, dealer) {
  const pack = Array(DECKS_BY_PLAYERS[players]).fill(DECK).flat();
  const shuffled = pack
    .map((card, number) => ({ card, order: hash(`card/${number}/${seed}`) }))
    .sort((a, b) => (a.order < b.order ? -1 : 1))
    .slice(0, pack.length - (pack.length % players));
  const hands = Array.from({ length: players }, () => []);
  shuffled.forEach(({ card }, number) => hands[(dealer + 1 + number) % players].push(card));
  return hands;
}

const holds = (hand, cards = []) => [...hand].sort().join() === cards.map(cardKey).sort().join();
