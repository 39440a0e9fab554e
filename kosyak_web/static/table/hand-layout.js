// Where the cards of a hand lie. Lengths are in card widths.
//
// Suits never matter, so the cards of a rank make one stack and one target. Its top card stays wide
// enough for a finger. The cards under it show their corners if there is room, or only their edges.

const TOP_CARD = { least: 0.54, most: 0.78 };
const CORNER = 0.26;
const EDGE = 0.07;

/** `sizes` has the number of cards of each rank. Gives each stack its `row`, `x` and `width`. */
export function layOut(sizes, room) {
  const { rows, top, under } = fewestRows(sizes, room);
  const stacks = rows.flatMap((inRow, row) => {
    let x = (room - rowWidth(inRow, top, under)) / 2;
    return inRow.map((size) => {
      const stack = { row, x, width: top + (size - 1) * under };
      x += stack.width;
      return stack;
    });
  });
  return { stacks, rows: rows.length, under, isTight: under === EDGE };
}

function fewestRows(sizes, room) {
  for (let count = 1; count < sizes.length; count++) {
    for (const under of [CORNER, EDGE]) {
      const rows = split(sizes, count, under);
      const widest = (row) => (room - rowWidth(row, 0, under)) / (row.length - 1);
      const top = Math.min(TOP_CARD.most, ...rows.map(widest));
      if (top >= TOP_CARD.least) return { rows, top, under };
    }
  }
  return { rows: sizes.map((size) => [size]), top: TOP_CARD.most, under: CORNER };
}

/** Into rows of about the same width. */
function split(sizes, count, under) {
  const widths = sizes.map((size) => TOP_CARD.least + (size - 1) * under);
  const share = sum(widths) / count;
  const rowOf = (index) => Math.floor((sum(widths.slice(0, index)) + widths[index] / 2) / share);
  const rows = Array.from({ length: count }, (_, row) => sizes.filter((_, i) => rowOf(i) === row));
  return rows.filter((row) => row.length);
}

const rowWidth = (row, top, under) => 1 + (row.length - 1) * top + (sum(row) - row.length) * under;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
