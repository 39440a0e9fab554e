// A bot in another language, made from the proto file alone. It plays one seat to the game's end:
//
//   npm ci
//   node bot.js 'kosyak://127.0.0.1:50051/seat/GAME#TOKEN'

import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const PROTO = fileURLToPath(new URL("../../proto/kosyak/v1/kosyak.proto", import.meta.url));
const WORTH_RETRYING = [grpc.status.UNAVAILABLE, grpc.status.DEADLINE_EXCEEDED];
// The clock or another seat's resignation came first. The stream will show it.
const OVERTAKEN = ["STALE_TURN", "GAME_OVER", "NOT_ALLOWED"];

/** The rank that it holds most of, and a joker last. Nothing means a pass. */
function choose({ hand, legalPlays }) {
  const worth = ({ card }) =>
    card.rank === "RANK_JOKER" ? 0 : hand.filter(({ rank }) => rank === card.rank).length;
  return legalPlays.toSorted((a, b) => worth(b) - worth(a))[0];
}

const link = /^kosyak(\+tls)?:\/\/([^/]+)\/seat\/([^/#]+)#(\S+)$/.exec(process.argv[2]);
if (!link) quit("give a seat link: node bot.js 'kosyak://HOST:PORT/seat/GAME#TOKEN'");
const [, tls, address, gameId, token] = link;

// Unless it is told not to, grpc-js sends even a call to this machine through http_proxy.
const isLocal = /^(localhost|127\.[\d.]+|\[::1\]):/.test(address);
const contract = grpc.loadPackageDefinition(loadSync(PROTO, { enums: String, arrays: true }));
const client = new contract.kosyak.v1.KosyakService(
  decodeURIComponent(address),
  tls ? grpc.credentials.createSsl() : grpc.credentials.createInsecure(),
  {
    "grpc.keepalive_time_ms": 10_000,
    "grpc.max_reconnect_backoff_ms": 2000,
    "grpc.enable_http_proxy": isLocal ? 0 : 1,
  },
);
const metadata = new grpc.Metadata();
metadata.set("authorization", `Bearer ${token}`);

// A new stream starts with the game as it stands, so a move that was lost is simply made again.
let afterCursor = "";
async function playToTheEnd() {
  const stream = client.StreamEvents({ gameId, afterCursor }, metadata);
  try {
    for await (const { game, cursor } of stream) {
      if (!game) continue; // a heartbeat
      afterCursor = cursor;
      if (game.result) return game;
      if (game.legalPlays.length || game.canPass) await move(game.turn, choose(game));
    }
  } finally {
    stream.on("error", () => {}).cancel();
  }
}

async function move(turn, play) {
  const send = promisify(play ? client.Play : client.Pass).bind(client);
  try {
    await send({ gameId, turn, ...play }, metadata, { deadline: Date.now() + 10_000 });
  } catch (error) {
    if (!OVERTAKEN.includes(error.metadata?.get("kosyak-reason")[0])) throw error;
  }
}

function quit(problem) {
  console.error(problem);
  process.exit(1);
}

let game;
while (!game) {
  game = await playToTheEnd().catch(async (error) => {
    // A failover has lost moves that this bot saw, so it reads the game from its start.
    if (error.code === grpc.status.OUT_OF_RANGE) afterCursor = "";
    else if (!WORTH_RETRYING.includes(error.code)) quit(error.message);
    console.error(`lost ${address}: trying again`);
    await sleep(1000);
  });
}
console.log(
  game.result.winners.includes(game.viewerSeat) ? "The Node bot won." : "The Node bot lost.",
);
client.close();
