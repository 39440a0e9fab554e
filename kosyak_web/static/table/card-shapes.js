// The deck's outlines. A suit is 20 across, round the origin. A figure is the upper half of a card,
// as [paint, path] from back to front; styles/cards.css has the paints.

const dot = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`;

export const SUIT_SHAPES = {
  SUIT_CLUBS: `${dot(0, -5.3, 4.6)}${dot(-5, 2, 4.6)}${dot(5, 2, 4.6)}${dot(0, 0, 2.5)}M-.8 0Q-.8 7-3.6 10H3.6Q.8 7 .8 0z`,
  SUIT_DIAMONDS: "M0-10.5Q3.5-4.6 8.2 0Q3.5 4.6 0 10.5Q-3.5 4.6-8.2 0Q-3.5-4.6 0-10.5z",
  SUIT_HEARTS:
    "M0 10C-3 4.5-9.4 1-9.4-4.2C-9.4-10-1.6-11.2 0-4.8C1.6-11.2 9.4-10 9.4-4.2C9.4 1 3 4.5 0 10z",
  SUIT_SPADES:
    "M0-10.5C-3-5.5-9-2.5-9 2.2C-9 7-3 8-.9 4Q-1.2 8-3.6 10H3.6Q1.2 8 .9 4C3 8 9 7 9 2.2C9-2.5 3-5.5 0-10.5z",
};

const ROBE = ["robe", "M26 70V64Q28 54 42 52H58Q72 54 74 64V70z"];
const FACE = ["skin", "M41.5 33H58.5V41Q58.5 51 50 52Q41.5 51 41.5 41z"];
const EYES = ["ink", dot(46.3, 39.5, 0.7) + dot(53.7, 39.5, 0.7)];
const NOSE = ["line", "M50 40v3.5h-1.2"];
const BELT = ["gold", "M26 67.5H74V70H26z"];

export const FIGURES = {
  // A musketeer in a fur-trimmed cap, with a poleaxe.
  RANK_JACK: [
    ["line", "M31 17V60"],
    ["fur", "M31.5 18Q41 25 31.5 36Q34.5 27 31.5 18z"],
    ROBE,
    ["gold", "M41 49H59L61 55H39z"],
    ["line trim", "M43 58.5H57M43 61.5H57M43 64.5H57"],
    ["hair", "M40 33H60Q63 42 59 46H41Q37 42 40 33z"],
    FACE,
    ["robe", "M42 31Q42 18 54 17Q65 18 67 28Q62 24 58 25V31z"],
    ["fur", "M41 29H59Q62 32 59 35.5H41Q38 32 41 29z"],
    ["gold", dot(67, 29.5, 2)],
    ["line", "M47 47Q50 48.8 53 47"],
    EYES,
    NOSE,
    BELT,
  ],
  // In a kokoshnik.
  RANK_QUEEN: [
    ["fur", "M37 38L30 60H70L63 38z"],
    ["gold", "M36 43Q25 26 43 19Q48 17 50 14Q52 17 57 19Q75 26 64 43z"],
    ["robe", "M39.5 41Q32 28 45 23Q48 22 50 19.5Q52 22 55 23Q68 28 60.5 41z"],
    ["fur", dot(50, 25.5, 1.8) + dot(43, 28.5, 1.4) + dot(57, 28.5, 1.4)],
    ROBE,
    ["skin", "M46 49H54L58 53Q50 63 42 53z"],
    ["line trim", "M39.5 54Q50 68 60.5 54"],
    FACE,
    ["hair", "M40.5 42Q39 30.5 50 30.5Q61 30.5 59.5 42Q56 37 50 34Q44 37 40.5 42z"],
    ["lips", "M47.5 47Q50 45.6 52.5 47Q50 49.3 47.5 47z"],
    ["gold", dot(40.5, 46, 1.5) + dot(59.5, 46, 1.5)],
    EYES,
    NOSE,
    BELT,
  ],
  // In a domed crown, with a sceptre.
  RANK_KING: [
    ROBE,
    ["gold", "M33 56Q38 52 42 52H58Q62 52 67 56Q50 75 33 56z"],
    ["robe", dot(39.5, 57, 1.4) + dot(60.5, 57, 1.4)],
    ["gold", `M68.5 68V38H70.5V68z${dot(69.5, 35, 3)}`],
    ["fur", "M40 33H60Q64 44 60 50H40Q36 44 40 33z"],
    FACE,
    ["fur", "M41.5 42Q44 47 50 44.5Q56 47 58.5 42Q61 56 50 63Q39 56 41.5 42z"],
    ["line", "M47.5 48H52.5M47 52L48 57M53 52L52 57"],
    ["gold", `M41 30Q41 20 50 18.5Q59 20 59 30z${dot(50, 16.5, 2)}`],
    ["robe", dot(50, 24.5, 1.8) + dot(44.8, 26.5, 1.1) + dot(55.2, 26.5, 1.1)],
    ["hair", "M40 29.5H60Q63 32.5 60 35.5H40Q37 32.5 40 29.5z"],
    EYES,
    NOSE,
    BELT,
  ],
};

export const JESTER = [
  ["blue", "M38 86L26 106L41 100L50 116L59 100L74 106L62 86z"],
  ["robe", "M44 88L41 100L50 116L59 100L56 88z"],
  ["skin", "M36 64H64V76Q63 92 50 94Q37 92 36 76z"],
  ["robe", "M43 62Q40 38 54 26Q52 42 58 62z"],
  ["blue", "M36 66Q36 52 25 54Q32 36 50 60Q68 36 77 48Q64 50 64 66z"],
  ["gold", "M35 63Q50 57 65 63V68Q50 62 35 68z"],
  [
    "gold",
    [
      [25, 57],
      [55, 24],
      [78, 51],
      [25, 108],
      [50, 119],
      [73, 104],
    ]
      .map(([x, y]) => dot(x, y, 3))
      .join(""),
  ],
  ["ink", dot(44, 73, 1.1) + dot(56, 73, 1.1)],
  ["lips", dot(50, 78, 2)],
  ["fur", "M42 82Q50 86 58 82Q50 95 42 82z"],
];
