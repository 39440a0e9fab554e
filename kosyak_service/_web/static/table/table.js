// Follows one game to its end, sends the viewer's moves, and leads on to the next game.

import { checkShuffle } from "../api/shuffle.js";
import { button } from "../dom.js";
import { words } from "../language/index.js";
import { nameInSentence } from "../language/names.js";
import { updatePlace } from "../storage.js";
import { Board } from "./board.js";
import { askToResign, openLinks } from "./dialogs.js";
import { Result } from "./result.js";

// The game moved on first, and the stream will show how.
const OVERTAKEN = ["STALE_TURN", "GAME_OVER", "NOT_ALLOWED"];

export async function showTable(screen, place) {
  const { root, actions, client, signal, fail } = screen;
  const { gameId, token } = place;
  const history = [];
  let board, game, linksDialog;

  const send = (method, fields) =>
    client
      .call(method, { gameId, ...fields }, token)
      .catch((error) => OVERTAKEN.includes(error.reason) || fail(error));
  const move = (turn, play) => send(play ? "Play" : "Pass", { turn, ...play });
  const showLinks = () => (linksDialog = openLinks(game, place));
  const resign = button(words.table.resign, () => askToResign(() => send("Resign")), "quiet");

  for await (const update of client.follow(gameId, token, 0)) {
    game = update.game;
    history.push(...update.events);
    if (!board) {
      board = new Board(game, move, signal);
      root.append(board.element);
      if (place.spectatorToken) actions.append(button(words.share.open, showLinks, "quiet"));
      actions.append(resign);
      if (place.firstSeen?.gameId !== gameId && place.invitations && hasOpenSeat(game)) showLinks();
    }
    remember(place, game);
    resign.hidden =
      Boolean(game.result) || !game.seats[game.viewerSeat] || game.seats[game.viewerSeat].resigned;
    if (update.events.some((event) => event.invitationAccepted) && !hasOpenSeat(game))
      linksDialog?.close();
    await board.advance(update.events, game);
    signal.throwIfAborted();
    const isYourTurn = game.legalPlays || game.canPass;
    document.title = isYourTurn ? `${words.table.yourTurn} · ${words.kosyak}` : words.kosyak;
  }
  await showResult(screen, place, game, history, board);
}

async function showResult({ client, refresh, fail }, place, game, history, board) {
  const { gameId, token, firstSeen } = place;
  let { nextGameId } = game;

  async function goOn() {
    let next = (
      await client.call(
        nextGameId ? "GetGame" : "NextGame",
        { gameId: nextGameId ?? gameId },
        token,
      )
    ).game;
    while (next.nextGameId)
      next = (await client.call("GetGame", { gameId: next.nextGameId }, token)).game;
    updatePlace(place, { gameId: next.gameId });
    refresh();
  }

  const verdict = checkShuffle(game, history, firstSeen);
  const result = new Result(game, verdict, firstSeen.commitment, () => goOn().catch(fail));
  board.element.append(result.element);
  result.heading.focus();
  nextGameId ??= await client.waitForNextGame(gameId, token);
  result.announceNextGame();
}

const hasOpenSeat = (game) => game.seats.some(({ player }) => player?.open);

function remember(place, game) {
  const { gameId, commitment, sequence, hand } = game;
  updatePlace(place, {
    firstSeen:
      place.firstSeen?.gameId === gameId ? place.firstSeen : { gameId, commitment, sequence, hand },
    others: game.seats.flatMap((_, seat) =>
      seat === game.viewerSeat ? [] : nameInSentence(game, seat),
    ),
    isOver: Boolean(game.result),
  });
}
