// All that is seen of one game. It makes no calls.

import { cardKey } from "../api/cards.js";
import { withdrawDialogs } from "../dialog.js";
import { html, setText } from "../dom.js";
import { words } from "../language/index.js";
import { cardName, nameInSentence } from "../language/names.js";
import { deadlockWarning, describeEvent, isNews } from "./commentary.js";
import { askJokerRank } from "./dialogs.js";
import { Hand } from "./hand.js";
import { rest } from "./motion.js";
import { Notes } from "./notes.js";
import { Pile } from "./pile.js";
import { Prompt } from "./prompt.js";
import { Seats } from "./seats.js";

const MOST_EVENTS_TO_ACT_OUT = 6;
const TICK_MS = 200;

export class Board {
  notes = new Notes();
  #warning = html("p", { class: "warning", role: "alert" });
  #seats = new Seats();
  #events = [];
  #pile;
  #prompt;
  #hand;
  #game;
  #sendMove;
  #pending;
  #jokerDialog;
  #stopped = new AbortController();

  /**
   * `actions` has `abort`, `startClock`, `startNow`, `help` and `move(turn, play)`, where `play` is
   * null for a pass. `move` resolves to false if the player must choose again.
   */
  constructor(game, actions, isHost) {
    const { signal } = this.#stopped;
    this.#sendMove = actions.move;
    this.#pile = new Pile(game.seats.length);
    this.#prompt = new Prompt({ ...actions, take: () => this.#move(null) }, isHost);
    this.#hand = new Hand((card) => this.#choose(card), signal);
    this.element = html(
      "div",
      { class: `board ${game.viewerSeat === undefined ? "watched" : ""}` },
      html("h1", { class: "unseen", tabindex: -1 }, words.kosyak),
      html(
        "div",
        { class: "stage" },
        html(
          "div",
          { class: "felt" },
          this.#seats.element,
          this.#pile.element,
          html("div", { class: "notes" }, this.#warning, this.notes.element),
        ),
      ),
      this.#prompt.element,
      game.viewerSeat !== undefined && this.#hand.element,
    );
    const timer = setInterval(() => {
      this.#seats.tick();
      this.#prompt.tick();
    }, TICK_MS);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  stop() {
    this.#stopped.abort();
  }

  /** Acts out the events, unless there are too many to follow, and then shows the game. */
  async advance(events, game) {
    const actsOut = this.#game && events.length <= MOST_EVENTS_TO_ACT_OUT && !document.hidden;
    const all = [...this.#events, ...events];
    for (const event of events.slice(-MOST_EVENTS_TO_ACT_OUT)) {
      const sentence = describeEvent(game, event, all);
      if (sentence) this.#prompt.tell(sentence, isNews(game, event, all));
      if (actsOut) await this.#actOut(event, game);
    }
    this.#events = all;
    this.#show(game);
  }

  /** It takes the place of the hand, so that the last card stays in view. */
  showResult(element) {
    this.#prompt.element.hidden = this.#hand.element.hidden = true;
    this.element.classList.add("over");
    this.element.append(element);
  }

  #show(game) {
    const isNewTurn = game.turn !== this.#game?.turn;
    this.#game = game;
    if (isNewTurn) withdrawDialogs([this.#jokerDialog]);
    this.element.dataset.turn = game.turn;
    this.#seats.show(game);
    this.#pile.show(game.result ? { ...game, pile: lastPile(game, this.#events) } : game);
    this.#hand.show(game.hand ?? [], game.legalPlays ?? []);
    this.#prompt.show(game, this.#events);
    if (this.#pending?.turn === game.turn && !game.result) this.#showPending();
    this.notes.show(game, this.#events);
    setText(this.#warning, deadlockWarning(game));
    if (isNewTurn) this.#takeFocus(game);
  }

  /** Never from a control to a card, which a key that was meant for that control would play. */
  #takeFocus({ canPass, legalPlays }) {
    const focused = document.activeElement;
    const isIdle = focused.matches("body, h1");
    const mustTake = canPass && !legalPlays;
    if (mustTake && (isIdle || this.#hand.element.contains(focused))) this.#prompt.take.focus();
    else if (isIdle) this.#hand.firstPlayable?.focus({ preventScroll: true });
  }

  async #actOut({ cardPlayed, pileTaken, pileDiscarded, gameEnded }, game) {
    // No slower than the bots, or the table would fall ever further behind them.
    const beat = 300 * Math.min(1, parseFloat(game.botPace ?? "1s"));
    if (cardPlayed || pileTaken) {
      withdrawDialogs([this.#jokerDialog]);
      this.#hand.offer([]);
      this.#prompt.withdraw();
    }
    if (cardPlayed) {
      const inHand = cardPlayed.seat === game.viewerSeat && this.#hand.pull(cardPlayed.card);
      await this.#pile.receive(cardPlayed, inHand || this.#seats.boxOf(cardPlayed.seat), beat);
    } else if (pileTaken) {
      this.#pile.stampKosyak(nameInSentence(game, pileTaken.seat));
      await rest(2 * beat);
      await this.#pile.sendTo(this.#seats.boxOf(pileTaken.seat), beat);
    } else if (pileDiscarded && !isWinningPile(pileDiscarded, game)) {
      await rest(1.6 * beat);
      await this.#pile.discard(beat);
    } else if (gameEnded) {
      await rest(2 * beat);
    }
  }

  #choose(card) {
    const plays = this.#game.legalPlays.filter((play) => cardKey(play.card) === cardKey(card));
    if (plays[0].declaredRank) this.#jokerDialog = askJokerRank(plays, (play) => this.#move(play));
    else this.#move(plays[0]);
  }

  async #move(play) {
    const { turn } = (this.#pending = { turn: this.#game.turn, play });
    this.#showPending();
    if (await this.#sendMove(turn, play)) return;
    this.#pending = undefined;
    this.#show(this.#game);
  }

  #showPending() {
    const { play } = this.#pending;
    const text = words.table;
    this.#hand.offer([], play?.card);
    this.#prompt.withdraw(
      play ? text.playing(cardName(play.card, play.declaredRank)) : text.taking,
    );
  }
}

const isWinningPile = ({ seat }, game) => game.result && !game.seats[seat].cardCount;

/** A winning card that filled the pile was discarded with it, but is what everyone looks for. */
function lastPile(game, events) {
  const { pileDiscarded } = events.at(-2) ?? {};
  if (!pileDiscarded || !isWinningPile(pileDiscarded, game)) return game.pile;
  return events.flatMap(({ cardPlayed }) => cardPlayed ?? []).slice(-game.seats.length);
}
