// Cards as the contract's JSON has them: `{ rank: "RANK_SEVEN", suit: "SUIT_HEARTS" }`.

export const JOKER = "RANK_JOKER";
export const RANKS = "TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE TEN JACK QUEEN KING ACE"
  .split(" ")
  .map((name) => `RANK_${name}`);
export const SUITS = ["SUIT_CLUBS", "SUIT_DIAMONDS", "SUIT_HEARTS", "SUIT_SPADES"];

/** A newer server may send a rank or a suit that this page has never heard of. */
export const isKnown = ({ rank, suit }) =>
  rank === JOKER || (RANKS.includes(rank) && SUITS.includes(suit));

export const cardKey = ({ rank, suit = "" }) => `${rank} ${suit}`.trim();
