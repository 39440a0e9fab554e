// A player's whole table, from one stream: the game, who is online, the clock and the rematch.

import { timestampMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError, createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import { KosyakService, Rank } from "./generated/kosyak/v1/kosyak_pb";
import type { Card, Game, PlayedCard } from "./generated/kosyak/v1/kosyak_pb";

const SILENCE_MS = 25_000; // An idle stream has a heartbeat every 10 s.

let shown: Game | undefined;
let serverAheadMs = 0;

/** The backend's only part. The token is good for this player's seats, and for nothing else. */
async function signIn() {
  const response = await fetch(`token${location.search}`);
  if (!response.ok) throw new Error(response.statusText);
  serverAheadMs = Date.parse(response.headers.get("date") ?? "") - Date.now() || 0;
  const { server, token } = await response.json();
  const transport = createConnectTransport({
    baseUrl: server,
    interceptors: [
      (next) => (request) => {
        request.header.set("authorization", `Bearer ${token}`);
        return next(request);
      },
    ],
  });
  return createClient(KosyakService, transport);
}
type Kosyak = Awaited<ReturnType<typeof signIn>>;

async function followTable() {
  let gameId: string | undefined;
  let afterCursor = "";
  for (;;) {
    const call = new AbortController();
    let silence = setTimeout(() => call.abort(), SILENCE_MS);
    try {
      // Each time anew, since a token expires, and its stream with it.
      const kosyak = await signIn();
      gameId ??= (await kosyak.listGames({ pageSize: 1 }, call)).games[0]?.gameId;
      if (!gameId) throw new Error("You have no table yet.");
      const request = { gameId, afterCursor, followTable: true };
      for await (const { game, cursor } of kosyak.streamEvents(request, call)) {
        clearTimeout(silence);
        silence = setTimeout(() => call.abort(), SILENCE_MS);
        if (!game) continue;
        afterCursor = cursor;
        show(kosyak, game);
      }
    } catch (error) {
      const { code, rawMessage } = ConnectError.from(error);
      // The server has lost moves that this page saw, or the table is gone.
      if (code === Code.OutOfRange || code === Code.NotFound) [gameId, afterCursor] = [undefined, ""];
      element("problem").textContent = rawMessage;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

function show(kosyak: Kosyak, game: Game) {
  shown = game;
  const { gameId, turn, result, seats } = game;
  const nameOf = (seat: number) => seats[seat].player?.name || `Seat ${seat}`;
  element("problem").textContent = "";
  element("title").textContent = `Game ${game.number}`;
  element("seats").replaceChildren(
    ...seats.map(({ connected, cardCount, wins, wantsNext }, seat) => {
      const facts = [connected ? "online" : "offline", `cards ${cardCount}`, `wins ${wins}`];
      if (wantsNext) facts.push("wants a rematch");
      return create("li", `${nameOf(seat)}: ${facts.join(", ")}`);
    }),
  );
  element("status").textContent = result
    ? `Won by ${result.winners.map(nameOf).join(" and ") || "nobody"}.`
    : `Turn ${turn}: ${nameOf(game.seatToMove ?? 0)} to move.`;
  element("pile").textContent = `Pile: ${game.pile.map(playText).join(" ") || "empty"}`;
  element("hand").textContent = `Hand: ${game.hand.map(cardText).join(" ")}`;

  // A move names its game and turn, so a second click cannot play a second card.
  const actions = game.legalPlays.map((play) => {
    const { card, declaredRank } = play;
    return button(playText(play), () => kosyak.play({ gameId, turn, card, declaredRank }));
  });
  if (game.canPass) actions.push(button("Take the pile", () => kosyak.pass({ gameId, turn })));
  if (result && !seats[game.viewerSeat ?? game.nextViewerSeat ?? 0].wantsNext)
    actions.push(button("Rematch", () => kosyak.nextGame({ gameId })));
  element("actions").replaceChildren(...actions);
  showClock();
}

function showClock() {
  let text = shown?.clockStopped ? "The clock is stopped." : "";
  if (shown?.turnDeadline) {
    const leftMs = timestampMs(shown.turnDeadline) - (Date.now() + serverAheadMs);
    text = `${Math.max(0, Math.floor(leftMs / 1000))} s left.`;
  }
  element("clock").textContent = text;
}

const element = (id: string) => document.getElementById(id)!;
const create = (tag: string, textContent: string) =>
  Object.assign(document.createElement(tag), { textContent });

/** The reply is not needed, since the stream shows what the call did. */
function button(label: string, call: () => Promise<unknown>) {
  const complain = (error: unknown) =>
    (element("problem").textContent = ConnectError.from(error).rawMessage);
  return Object.assign(create("button", label), { onclick: () => call().catch(complain) });
}

const rankText = (rank: Rank) => (rank > Rank.TEN ? "JQKA"[rank - Rank.JACK] : `${rank}`);
const cardText = ({ rank, suit }: Card) =>
  rank === Rank.JOKER ? "joker" : rankText(rank) + " ♣♦♥♠"[suit];
const playText = ({ card, declaredRank }: PlayedCard) =>
  cardText(card!) + (declaredRank ? `=${rankText(declaredRank)}` : "");

setInterval(showClock, 250);
await followTable();
