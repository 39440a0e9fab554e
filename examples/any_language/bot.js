// A bot as a program: one JSON view in and one move out, a line each.
// Try it with: kosyak arena 'cmd:node bot.js' random
const lines = require("node:readline").createInterface({ input: process.stdin });

lines.on("line", (line) => {
  const view = JSON.parse(line);
  const rank = (card) => card.slice(0, -1);
  const held = (move) => view.hand.filter((card) => rank(card) === rank(move)).length;
  // Shed the rank that we hold most of. A joker and a pass count as none, so they come last.
  console.log(view.legal_moves.reduce((best, move) => (held(move) > held(best) ? move : best)));
});
