// Draws a card, 100 by 140.

import { cardKey, JOKER, RANKS } from "../api/cards.js";
import { html, svg } from "../dom.js";
import { words } from "../language/index.js";
import { rankIndex } from "../language/names.js";
import { FIGURES, JESTER, SUIT_SHAPES } from "./card-shapes.js";

const [LEFT, MIDDLE, RIGHT] = [36, 50, 64];
const pairs = (...heights) =>
  heights.flatMap((y) => [
    [LEFT, y],
    [RIGHT, y],
  ]);
const singles = (...heights) => heights.map((y) => [MIDDLE, y]);
const PIPS = [
  singles(32, 108),
  singles(32, 70, 108),
  pairs(32, 108),
  [...pairs(32, 108), ...singles(70)],
  pairs(32, 70, 108),
  [...pairs(32, 70, 108), ...singles(51)],
  [...pairs(32, 70, 108), ...singles(51, 89)],
  [...pairs(29, 56, 84, 111), ...singles(70)],
  [...pairs(29, 56, 84, 111), ...singles(42.5, 97.5)],
];

/** Only a picture: whatever holds it says its name. */
export function cardFace(card, declaredRank) {
  return paper(
    card,
    svg(
      "svg",
      { viewBox: "0 0 100 140" },
      middle(card),
      bothWaysUp(() => corner(card)),
    ),
    declaredRank && html("b", { class: "declared" }, rankIndex(declaredRank)),
  );
}

/** Just the rank and the suit, for where many cards must all be seen. */
export function cardCorner(card) {
  const star = () => svg("text", { x: 13.5, y: 32 }, "★");
  return paper(
    card,
    svg("svg", { viewBox: "0 0 27 48" }, card.rank === JOKER ? star() : corner(card)),
  );
}

export const cardBack = () => html("span", { class: "card back" });

function paper(card, ...content) {
  const isRed = card.rank === JOKER || /HEARTS|DIAMONDS/.test(card.suit);
  return html(
    "span",
    { class: `card ${isRed ? "red" : "black"}`, "data-card": cardKey(card), "aria-hidden": "true" },
    content,
  );
}

function corner({ rank, suit }) {
  if (rank === JOKER) {
    const letters = [...words.joker.toUpperCase()];
    return letters.map((letter, i) =>
      svg("text", { class: "small", x: 12, y: 18 + 12.5 * i }, letter),
    );
  }
  const squeeze = rank === "RANK_TEN" && { textLength: 21, lengthAdjust: "spacingAndGlyphs" };
  return [svg("text", { x: 13.5, y: 24, ...squeeze }, rankIndex(rank)), pip(suit, 13.5, 37, 16)];
}

function middle({ rank, suit }) {
  if (rank === JOKER) return shapes(JESTER);
  if (rank === "RANK_ACE")
    return [svg("circle", { class: "frame", cx: 50, cy: 70, r: 29 }), pip(suit, 50, 70, 40)];
  if (!FIGURES[rank]) return PIPS[RANKS.indexOf(rank)]?.map(([x, y]) => pip(suit, x, y, 19));
  return [
    svg("rect", { class: "frame", x: 25, y: 12, width: 50, height: 116, rx: 3 }),
    bothWaysUp(() => shapes(FIGURES[rank])),
  ];
}

function pip(suit, x, y, size) {
  const transform = `translate(${x} ${y}) scale(${size / 20}) rotate(${y > 70 ? 180 : 0})`;
  return svg("path", { d: SUIT_SHAPES[suit], transform });
}

const shapes = (list) => list.map(([paint, d]) => svg("path", { class: `drawn ${paint}`, d }));

const bothWaysUp = (draw) => [draw(), svg("g", { transform: "rotate(180 50 70)" }, draw())];
