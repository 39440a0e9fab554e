// Reads a game's record (see docs/records.md), and lays out every position in it.
// It follows the cards, and leaves judging the moves to `kosyak verify`.

import { cardKey, JOKER, RANKS, SUITS } from "../api/cards.js";

export const MOST_RECORD_BYTES = 8 * 2 ** 20;
const VERSION = 1;
const RANK_LETTERS = "2 3 4 5 6 7 8 9 10 J Q K A".split(" ");
const NOTATION = /^(?:(10|[2-9JQKA])([CDHS])|JOKER(?:=(10|[2-9JQKA]))?)$/;

/** `kind` names its text among the language's `review.problems`; `field` is the one at fault. */
export class BadRecord extends Error {
  constructor(kind, field) {
    super(kind);
    Object.assign(this, { kind, field });
  }
}

/** UTF-8 or UTF-16, with a byte order mark or without. */
export function decode(bytes) {
  const [first, second] = bytes;
  const isBig = first === 0xfe || first === 0;
  const encoding = isBig ? "utf-16be" : first === 0xff || second === 0 ? "utf-16le" : "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new BadRecord("notText");
  }
}

/**
 * Gives the finished `game` and its `events` in the form that the server sends them, and
 * `positions`: the deal, and then `{ hands, pile, events }` after each entry of the record's moves.
 */
export function readRecord(text) {
  const record = parse(text);
  const { players, deal, moves, result, rules } = record;
  check(Array.isArray(players) && players.length >= 2 && players.length <= 5, "players");
  const isSeat = (seat) => Number.isInteger(seat) && seat in players;
  const handsIn = (hands, field) => {
    check(Array.isArray(hands) && hands.length === players.length, field);
    return hands.map((hand, seat) => handOf(hand, `${field}[${seat}]`));
  };
  check(isSeat(deal?.dealer), "deal.dealer");
  check(Array.isArray(moves), "moves");

  const positions = [{ hands: handsIn(deal.hands, "deal.hands"), pile: [], events: [] }];
  moves.forEach((move, index) => {
    check(isSeat(move?.seat), `moves[${index}].seat`);
    positions.push(after(positions.at(-1), move, `moves[${index}]`));
  });

  const { hands } = positions.at(-1);
  const keys = (all) => JSON.stringify(all.map((hand) => hand.map(cardKey)));
  check(typeof result?.reason === "string", "result.reason");
  check(Array.isArray(result.winners) && result.winners.every(isSeat), "result.winners");
  check(keys(handsIn(result.hands, "result.hands")) === keys(hands), "result.hands");
  const events = positions.flatMap((position) => position.events);
  const game = {
    dealer: deal.dealer,
    rules: camelCased(rules ?? {}),
    seats: players.map((player, seat) => ({
      player: playerOf(player, `players[${seat}]`),
      cardCount: hands[seat].length,
      resigned: events.some(({ seatResigned }) => seatResigned?.seat === seat),
    })),
    result: { reason: `END_REASON_${result.reason}`, winners: result.winners },
  };
  return { game, events, positions };
}

function parse(text) {
  let record;
  try {
    record = JSON.parse(text);
  } catch {
    throw new BadRecord(text.includes('"kosyak-record"') ? "notJson" : "notRecord");
  }
  if (record?.format !== "kosyak-record") throw new BadRecord("notRecord");
  if (record.version > VERSION) throw new BadRecord("newer");
  check(record.version === VERSION, "version");
  return record;
}

function after(position, { seat, move, by }, field) {
  // A full pile is shown with the move that filled it, and is gone by the next one.
  const pile = position.pile.length === position.hands.length ? [] : position.pile;
  const withHand = (hand) => position.hands.with(seat, hand);
  const held = position.hands[seat];
  const mover = by === "clock" ? "MOVER_CLOCK" : undefined;
  if (move === "resign") return { ...position, pile, events: [{ seatResigned: { seat } }] };
  if (move === "pass") {
    check(pile.length > 0, field);
    const cards = pile.map(({ card }) => card);
    const events = [{ mover, pileTaken: { seat, cards } }];
    return { hands: withHand(sorted([...held, ...cards])), pile: [], events };
  }
  const play = playOf(move, field);
  const index = held.findIndex((card) => cardKey(card) === cardKey(play.card));
  check(index >= 0, field);
  const events = [{ mover, cardPlayed: { seat, ...play } }];
  if (pile.length + 1 === position.hands.length) events.push({ pileDiscarded: { seat } });
  return { hands: withHand(held.toSpliced(index, 1)), pile: [...pile, play], events };
}

function playOf(notation, field) {
  const [matched, rank, suit, declared] =
    (typeof notation === "string" && NOTATION.exec(notation)) || [];
  check(matched, field);
  const rankOf = (letter) => RANKS[RANK_LETTERS.indexOf(letter)];
  if (!rank) return { card: { rank: JOKER }, declaredRank: rankOf(declared) };
  return { card: { rank: rankOf(rank), suit: SUITS["CDHS".indexOf(suit)] } };
}

function handOf(text, field) {
  check(typeof text === "string", field);
  return sorted((text.match(/\S+/g) ?? []).map((notation) => playOf(notation, field).card));
}

function playerOf(player, field) {
  const { name, bot } = player ?? {};
  check(player && [name, bot].every((text) => typeof (text ?? "") === "string"), field);
  return { name: name || undefined, bot: bot || undefined };
}

function sorted(cards) {
  const order = ({ rank, suit }) =>
    4 * [...RANKS, JOKER].indexOf(rank) + Math.max(0, SUITS.indexOf(suit));
  return cards.sort((a, b) => order(a) - order(b));
}

const camelCased = (fields) =>
  Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [
      name.replace(/_(\w)/g, (_, letter) => letter.toUpperCase()),
      value,
    ]),
  );

function check(isRight, field) {
  if (!isRight) throw new BadRecord("wrong", field);
}
