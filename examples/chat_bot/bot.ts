// A chat bot that runs Kosyak tables, and stores nothing but two cursors. See README.md.
import { createHmac } from "node:crypto";
import { readFileSync, promises as files } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { ClientError, Metadata, Status, createChannel, createClient } from "nice-grpc";
import { type ChatEvent, label, listen, setting, tell } from "./chat.js";
import { KosyakServiceDefinition } from "./generated/kosyak/v1/kosyak.js";

const [SERVER, KEY, SECRET] = ["KOSYAK_SERVER", "KOSYAK_API_KEY", "BOT_SECRET"].map(setting);
const labels = { app: "chat-bot" };
const clock = { turnTimeout: { seconds: 86_400 }, showUpTimeout: { seconds: 86_400 } };
const config = readFileSync(new URL("../../../proto/service_config.json", import.meta.url), "utf8");
const timing = { "grpc.keepalive_time_ms": 10_000, "grpc.max_reconnect_backoff_ms": 1000 };
// Unless it is told not to, grpc-js sends even a call to this machine through http_proxy.
const useProxy = /^(localhost|127\.[\d.]+|\[::1\]):/.test(SERVER) ? 0 : 1;
const options = { "grpc.service_config": config, "grpc.enable_http_proxy": useProxy, ...timing };
const kosyak = createClient(KosyakServiceDefinition, createChannel(SERVER, undefined, options));
const bearer = (token: string) => ({ metadata: Metadata({ authorization: `Bearer ${token}` }) });
const actingFor = (user: string) => bearer(`${KEY}/${encodeURIComponent(user)}`);

/** Returns a refusal that asking again would not change, and throws any other error. */
function refusal(error: unknown): ClientError {
  const final = /INVALID_ARGUMENT|NOT_FOUND|PERMISSION_DENIED|FAILED_PRECONDITION|ABORTED/;
  if (error instanceof ClientError && final.test(Status[error.code])) return error;
  throw error;
}

/** Hearing an event twice is harmless: a move names its turn, and a secret finds its table. */
async function hear({ id, user, challenge = [], press }: ChatEvent) {
  if (press) return (press.card ? kosyak.play : kosyak.pass)(press, actingFor(user));
  const hostData = { labels, playerIds: [user, ...challenge] };
  const players = hostData.playerIds.map((name) => ({ name }));
  const idempotencySecret = createHmac("sha256", SECRET).update(`table/${id}`).digest("hex");
  return kosyak.createGame({ players, hostData, idempotencySecret, ...clock }, bearer(KEY));
}

async function* announceTurns(afterCursor: string) {
  const poll = { afterCursor, labels, wait: { seconds: 20 } };
  const { games, cursor } = await kosyak.pollWaitingGames(poll, bearer(KEY));
  for (const { gameId, hostData, seatToMove } of games) {
    const user = hostData!.playerIds[seatToMove!];
    const reply = await kosyak.getGame({ gameId }, actingFor(user)).catch(refusal);
    // The game may have moved on, or been deleted, since the poll.
    if (reply instanceof ClientError || reply.game!.seatToMove !== seatToMove) continue;
    const { turn, legalPlays, canPass, pile, hand } = reply.game!;
    const plays = canPass ? [...legalPlays, {}] : legalPlays;
    const buttons = plays.map((play) => ({ label: label(play), press: { gameId, turn, ...play } }));
    const task = pile.length ? `Follow the ${label(pile.at(-1)!)}` : "Lead";
    const text = `${task}. You hold: ${hand.map((card) => label({ card })).join(", ")}.`;
    await tell(user, `${gameId}/${turn}`, text, buttons);
  }
  yield cursor;
}

async function* announceResults(afterCursor: string) {
  for await (const { entries } of kosyak.streamResults({ afterCursor }, bearer(KEY))) {
    for (const { game, cursor } of entries) {
      const users = game!.hostData?.labels.app === labels.app ? game!.hostData.playerIds : [];
      for (const [seat, user] of users.entries()) {
        const text = game!.result!.winners.includes(seat) ? "You won!" : "The game is over.";
        if (user) await tell(user, `${game!.gameId}/result`, text);
      }
      yield cursor;
    }
  }
}

/** A cursor is saved only after its messages are sent, so a crash loses none of them. */
async function follow(file: string, feed: (cursor: string) => AsyncGenerator<string>) {
  let cursor = await files.readFile(file, "utf8").catch(() => "");
  while (true) {
    try {
      for await (cursor of feed(cursor)) {
        await files.writeFile(`${file}.new`, cursor);
        await files.rename(`${file}.new`, file);
      }
    } catch (error) {
      console.error(`${file}: ${error}`);
      if ((error as ClientError).code === Status.OUT_OF_RANGE) cursor = ""; // BAD_CURSOR
      await sleep(1000);
    }
  }
}

listen((event) => hear(event).catch((error) => tell(event.user, event.id, refusal(error).details)));
void follow("waiting.cursor", announceTurns);
void follow("results.cursor", announceResults);
