// boardgame.io in memory, with the least game that two players can take turns at.
const { Server } = require("boardgame.io/server");

const game = {
  name: "count",
  setup: () => ({ count: 0 }),
  moves: { add: ({ G }) => void (G.count += 1) },
  turn: { minMoves: 1, maxMoves: 1 },
  disableUndo: true,
};

const listener = Server({ games: [game], origins: [] }).app.listen(0, "127.0.0.1", () =>
  console.log(listener.address().port),
);
