// node players.js PORT GAMES: plays until killed. Each line of input is answered with the number
// of moves so far. It speaks the official client's protocol, with one socket a seat.
const { randomUUID } = require("node:crypto");
const { io } = require("socket.io-client");

const [port, games] = process.argv.slice(2).map(Number);
let moves = 0;

for (let game = 0; game < games; game++) {
  const match = randomUUID();
  for (const seat of ["0", "1"]) {
    const socket = io(`http://127.0.0.1:${port}/count`, { transports: ["websocket"], forceNew: true });
    const act = (state) => {
      if (state.ctx.currentPlayer !== seat) return;
      const action = { type: "MAKE_MOVE", payload: { type: "add", args: [], playerID: seat } };
      socket.emit("update", action, state._stateID, match, seat);
    };
    socket.on("sync", (_, { state }) => act(state));
    socket.on("update", (_, state) => {
      if (seat === "0") moves += 1;
      act(state);
    });
    socket.emit("sync", match, seat, undefined, 2);
  }
}

process.stdin.on("data", () => console.log(moves));
