// Plays a game with the official client for browsers, and prints what it saw as JSON.
// Arguments: the server's URL, its API key, the protocol, and a file of the contract's descriptors.

import { readFileSync } from "node:fs";
import { createFileRegistry, fromBinary } from "@bufbuild/protobuf";
import { FileDescriptorSetSchema } from "@bufbuild/protobuf/wkt";
import { Code, createClient } from "@connectrpc/connect";
import { createConnectTransport, createGrpcWebTransport } from "@connectrpc/connect-web";

const [baseUrl, apiKey, protocol, descriptors] = process.argv.slice(2);
const registry = createFileRegistry(fromBinary(FileDescriptorSetSchema, readFileSync(descriptors)));
const transport = { connect: createConnectTransport, "grpc-web": createGrpcWebTransport }[protocol];
const client = createClient(registry.getService("kosyak.v1.KosyakService"), transport({ baseUrl }));
const bearer = (token) => ({ headers: { authorization: `Bearer ${token}` } });

const created = await client.createGame({ players: [{}, { bot: "greedy" }] }, bearer(apiKey));
const { gameId } = created.game;
const seat = bearer(created.seatTokens[0]);

let moves = 0;
for await (const { game } of client.streamEvents({ gameId }, seat)) {
  if (!game || game.seatToMove !== game.viewerSeat) continue;
  const [play] = game.legalPlays;
  const move = { gameId, turn: game.turn, card: play?.card, declaredRank: play?.declaredRank };
  await (play ? client.play(move, seat) : client.pass(move, seat));
  moves++;
}

const error = await client.resign({ gameId }, seat).catch((error) => error);
const [info] = error.findDetails(registry.getMessage("google.rpc.ErrorInfo"));
const refusal = [Code[error.code], error.metadata.get("kosyak-reason"), info.reason];
console.log(JSON.stringify({ gameId, moves, refusal }));
