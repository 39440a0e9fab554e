// What cards, seats and spans of time are called.

import { isKnown, JOKER, RANKS, SUITS } from "../api/cards.js";
import { occupantOf, ownSeat } from "../table/session.js";
import { words } from "./index.js";

const LONGEST_IN_SENTENCE = 16;
const UNITS = [
  [86400, "day"],
  [3600, "hour"],
  [60, "minute"],
];

/** As in a card's corner. */
export const rankIndex = (rank) => words.rankIndices[RANKS.indexOf(rank)] ?? "?";

export const rankName = (rank) =>
  rank === JOKER ? words.joker : (words.ranks[RANKS.indexOf(rank)] ?? words.unknownCard);

export function cardName({ rank, suit }, declaredRank) {
  if (rank === JOKER) return declaredRank ? words.jokerAs(rankName(declaredRank)) : words.joker;
  if (!isKnown({ rank, suit })) return rankName(rank);
  return words.card(rankName(rank), words.suits[SUITS.indexOf(suit)]);
}

/** A name that the server's operator gave is not translated. */
export const botName = (bot) => (Object.hasOwn(words.bots, bot) ? words.bots[bot] : bot);

function playerName({ name, bot } = {}, seat) {
  if (name) return name;
  return bot ? botName(bot) : words.player(seat + 1);
}

/** The number tells namesakes apart, and is unset for a name that only one seat has. */
export function nameAndNumber(game, seat) {
  const names = game.seats.map(({ player }, each) =>
    each === game.viewerSeat && !player?.name ? words.you : playerName(player, each),
  );
  const namesakes = (upTo) =>
    names.slice(0, upTo).filter((name) => shortened(name) === shortened(names[seat])).length;
  return [names[seat], namesakes() > 1 ? namesakes(seat + 1) : undefined];
}

/** Isolated, so that a name written right to left does not reorder the sentence round it. */
const isolated = (name) => `\u2068${name}\u2069`;

export function nameInSentence(game, seat) {
  const [name, number] = nameAndNumber(game, seat);
  return isolated([shortened(name), number].join(" ").trim());
}

/** Of the player who has the seat from the next game. */
export const newcomerName = (game, seat) =>
  isolated(shortened(playerName(game.seats[seat].nextPlayer, seat)));

export const nameOfOccupant = (game, seat) =>
  game.seats[seat].nextPlayer ? newcomerName(game, seat) : nameInSentence(game, seat);

/** Of those who have the other seats now. */
export function rivalNames(game) {
  const rivals = [...game.seats.keys()].filter((seat) => seat !== ownSeat(game));
  return listOf(rivals.map((seat) => nameOfOccupant(game, seat)));
}

/** The whole names of those who have a seat now, for someone who has none. */
export function seatedNames(game) {
  const seats = game.seats.map((seat) => ({ player: occupantOf(seat) }));
  return seats.flatMap(({ player }, seat) =>
    player.open ? [] : isolated(nameAndNumber({ seats }, seat).join(" ").trim()),
  );
}

function shortened(name) {
  const letters = [...name];
  if (letters.length <= LONGEST_IN_SENTENCE) return name;
  return `${letters.slice(0, LONGEST_IN_SENTENCE - 1).join("")}…`;
}

export const listOf = (items, type = "conjunction") =>
  new Intl.ListFormat(words.code, { type }).format(items);

export function duration(seconds, unitDisplay = "short") {
  const [count, unit] = inLargestUnit(seconds);
  return count.toLocaleString(words.code, { style: "unit", unit, unitDisplay });
}

export function timeAgo(time) {
  const seconds = (Date.now() - time) / 1000;
  if (seconds < 120) return words.justNow;
  const [count, unit] = inLargestUnit(seconds);
  return new Intl.RelativeTimeFormat(words.code).format(-count, unit);
}

/** The largest of which there are at least two, so that rounding down loses little. */
function inLargestUnit(seconds) {
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? [1, "second"];
  return [Math.floor(seconds / size), unit];
}
