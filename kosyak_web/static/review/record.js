// Reads a game's record (see docs/records.md), and lays out every position in it.

import { cardKey, JOKER, RANKS, SUITS } from "../api/cards.js";
import { Judge, USUAL_RULES } from "./judge.js";

export const MOST_RECORD_BYTES = 8 * 2 ** 20;
const VERSION = 1;
const RANK_LETTERS = "2 3 4 5 6 7 8 9 10 J Q K A".split(" ");
const NOTATION = /^(?:(10|[2-9JQKA])([CDHS])|JOKER(?:=(10|[2-9JQKA]))?)$/;

/** `kind` names its text among the language's `review.problems`; `step` is the move at fault. */
export class BadRecord extends Error {
  constructor(kind, step) {
    super(kind);
    Object.assign(this, { kind, step });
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
  const { players, deal, moves, result } = record;
  check(Array.isArray(players) && players.length >= 2 && players.length <= 5);
  const isSeat = (seat) => Number.isInteger(seat) && seat in players;
  const handsIn = (hands) => {
    check(Array.isArray(hands) && hands.length === players.length);
    return hands.map(handOf);
  };
  check(isSeat(deal?.dealer) && Array.isArray(moves) && Array.isArray(result?.winners));
  const rules = rulesOf(record.rules ?? {});

  const judge = new Judge(rules, (deal.dealer + 1) % players.length);
  const positions = [{ hands: handsIn(deal.hands), pile: [], events: [] }];
  for (const entry of moves) {
    check(isSeat(entry?.seat));
    const { seat, by } = entry;
    const move = ["resign", "pass"].includes(entry.move) ? entry.move : playOf(entry.move);
    const { hands, pile: shown } = positions.at(-1);
    // A full pile is shown with the move that filled it, and is gone by the next one.
    const pile = shown.length === hands.length ? [] : shown;
    if (!judge.allows(seat, move, hands[seat], pile))
      throw new BadRecord("illegal", positions.length);
    const mover = judge.resigned.includes(seat) ? "MOVER_BOT" : by === "clock" && "MOVER_CLOCK";
    positions.push(after(hands, pile, seat, move, mover));
    judge.note(seat, move, positions.at(-1));
  }

  const { hands } = positions.at(-1);
  const { reason, winners } = judge.result(hands, result.reason);
  const keys = (all) => all.map((hand) => hand.map(cardKey));
  const claimed = [result.reason, result.winners, keys(handsIn(result.hands))];
  if (JSON.stringify(claimed) !== JSON.stringify([reason, winners, keys(hands)]))
    throw new BadRecord("falseResult");
  const game = {
    dealer: deal.dealer,
    rules,
    seats: players.map((player, seat) => ({
      player: playerOf(player),
      cardCount: hands[seat].length,
      resigned: judge.resigned.includes(seat),
      departure: departureIn(player),
    })),
    result: { reason: `END_REASON_${reason}`, winners },
  };
  return { game, events: positions.flatMap(({ events }) => events), positions };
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
  check(record.version === VERSION);
  return record;
}

function rulesOf(fields) {
  const rules = { ...USUAL_RULES };
  for (const [field, value] of Object.entries(fields)) {
    const name = field.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());
    if (!Object.hasOwn(rules, name)) throw new BadRecord("newer");
    check(typeof value === typeof rules[name]);
    rules[name] = value;
  }
  return rules;
}

function after(hands, pile, seat, move, mover) {
  const held = hands[seat];
  if (move === "resign") return { hands, pile, events: [{ seatResigned: { seat } }] };
  if (move === "pass") {
    const cards = pile.map(({ card }) => card);
    const events = [{ mover, pileTaken: { seat, cards } }];
    return { hands: hands.with(seat, sorted([...held, ...cards])), pile: [], events };
  }
  const index = held.map(cardKey).indexOf(cardKey(move.card));
  const events = [{ mover, cardPlayed: { seat, ...move } }];
  if (pile.length + 1 === hands.length) events.push({ pileDiscarded: { seat } });
  return { hands: hands.with(seat, held.toSpliced(index, 1)), pile: [...pile, move], events };
}

function playOf(notation) {
  const [matched, rank, suit, declared] =
    (typeof notation === "string" && NOTATION.exec(notation)) || [];
  check(matched);
  const rankOf = (letter) => RANKS[RANK_LETTERS.indexOf(letter)];
  if (!rank) return { card: { rank: JOKER }, declaredRank: rankOf(declared) };
  return { card: { rank: rankOf(rank), suit: SUITS["CDHS".indexOf(suit)] } };
}

function handOf(text) {
  check(typeof text === "string");
  return sorted((text.match(/\S+/g) ?? []).map((notation) => playOf(notation).card));
}

function playerOf(player) {
  const { name, bot } = player ?? {};
  check(player && [name, bot].every((text) => typeof (text ?? "") === "string"));
  return { name: name || undefined, bot: bot || undefined };
}

function departureIn({ departure }) {
  if (typeof departure === "string") return `DEPARTURE_${departure.toUpperCase()}`;
}

function sorted(cards) {
  const order = ({ rank, suit }) =>
    4 * [...RANKS, JOKER].indexOf(rank) + Math.max(0, SUITS.indexOf(suit));
  return cards.sort((a, b) => order(a) - order(b));
}

function check(isRight) {
  if (!isRight) throw new BadRecord("damaged");
}
