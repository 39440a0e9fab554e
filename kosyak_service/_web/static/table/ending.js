// From a game's result to its review, or to the next game.

import { Refusal } from "../api/connect.js";
import { checkShuffle } from "../api/shuffle.js";
import { words } from "../language/index.js";
import { noteTable } from "../places.js";
import { openReview } from "../review/open.js";
import { describeProblem } from "../screens/problem.js";
import { describeSeatChange } from "./commentary.js";
import { Result } from "./result.js";

export async function showEnding({ client, signal, refresh }, session, board, firstSeen) {
  const { game, events, place } = session;
  const showRefusal = (error) => signal.aborted || result.tell(describeProblem(error));
  let isNextDealt = false;

  async function goOn() {
    // If a game is missing, the table knows what there is instead.
    const unlessMissing = (error) => error.reason === "GAME_NOT_FOUND" || Promise.reject(error);
    if (!isNextDealt) await session.call("NextGame", {}, place.hostToken).catch(unlessMissing);
    refresh();
  }
  async function review() {
    openReview((await session.call("ExportGame")).record, game.viewerSeat);
  }

  const result = new Result(
    session,
    { verdict: checkShuffle(game, events, firstSeen), commitment: firstSeen.commitment },
    { onNext: () => goOn().catch(showRefusal), onReview: () => review().catch(showRefusal) },
  );
  board.showResult(result.element);
  result.heading.focus();
  result.tell(describeLineUp(game));
  session.onResultShown();

  // No event announces the next game, so this asks.
  while (!isNextDealt) {
    await client.pause();
    const latest = await client.latestGame(place).catch((error) => {
      if (error.reason !== "GAME_NOT_FOUND" && error.reason !== "seriesOver") throw error;
      showRefusal(error);
    });
    if (!latest) continue;
    isNextDealt = latest.number > game.number;
    if (isNextDealt) noteTable(place, latest);
    else if (latest.gameId !== game.gameId || !latest.result)
      throw new Refusal("BAD_CURSOR", "the game that ended is no longer over");
    else {
      session.update(latest);
      result.tell(describeLineUp(latest));
    }
  }
  result.announceNextGame();
  document.title = `${words.result.nextDealt} ${words.kosyak}`;
}

const describeLineUp = (game) =>
  game.seats
    .flatMap(({ nextPlayer }, seat) => (nextPlayer ? describeSeatChange(game, seat) : []))
    .join(" ");
