// Cards as the contract's JSON has them: `{ rank: "RANK_SEVEN", suit: "SUIT_HEARTS" }`.

export const JOKER = "RANK_JOKER";
export const RANKS = "TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE TEN JACK QUEEN KING ACE"
  .split(" ")
  .map((name) => `RANK_${name}`);
export const SUITS = ["SUIT_CLUBS", "SUIT_DIAMONDS", "SUIT_HEARTS", "SUIT_SPADES"];

export const cardKey = ({ rank, suit = "" }) => `${rank} ${suit}`.trim();
