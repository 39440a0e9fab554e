// The chat platform's side. In a real bot, that platform's own library takes this file's place.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { type PlayedCard, Rank, Suit } from "./generated/kosyak/v1/kosyak.js";

type Press = { gameId: string; turn: number } & Partial<PlayedCard>;
type Button = { label: string; press: Press };
export type ChatEvent = { id: string; user: string; challenge?: string[]; press?: Press };

export function setting(name: string): string {
  if (process.env[name]) return process.env[name];
  console.error(`Set the environment variable ${name}: see README.md.`);
  process.exit(2);
}

const [CHAT_URL, PORT] = ["CHAT_URL", "PORT"].map(setting);

export function label({ card, declaredRank }: Partial<PlayedCard>): string {
  if (!card) return "take the pile";
  const second = declaredRank ? `as ${Rank[declaredRank]}` : card.suit && `of ${Suit[card.suit]}`;
  return `${Rank[card.rank]} ${second || ""}`.replace(/RANK_|SUIT_/g, "").trim().toLowerCase();
}

/** The chat shows a user each `key` once, so any instance may send any message again. */
export async function tell(user: string, key: string, text: string, buttons: Button[] = []) {
  const body = JSON.stringify({ user, key, text, buttons });
  const signal = AbortSignal.timeout(10_000);
  const reply = await fetch(CHAT_URL, { method: "POST", body, signal });
  if (!reply.ok) throw new Error(`the chat answered ${reply.status}`);
}

/** If `hear` throws, the chat gets a 503, and sends the event again later. */
export function listen(hear: (event: ChatEvent) => Promise<unknown>) {
  createServer(async (request, response) => {
    try {
      await hear((await json(request)) as ChatEvent);
    } catch (error) {
      console.error(`${error}`);
      response.statusCode = error instanceof SyntaxError ? 400 : 503;
    }
    response.end();
  }).listen(Number(PORT), "127.0.0.1");
}
