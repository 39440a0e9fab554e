// All that is seen of one game. It makes no calls.

import { cardKey } from "../api/cards.js";
import { button, html, setText } from "../dom.js";
import { words } from "../language/index.js";
import { seatName } from "../language/names.js";
import { deadlockWarning, describeEvent, describeTurn } from "./commentary.js";
import { askJokerRank } from "./dialogs.js";
import { Hand } from "./hand.js";
import { rest } from "./motion.js";
import { Pile } from "./pile.js";
import { Seats } from "./seats.js";

const LOG_LINES = 6;
const MOST_EVENTS_TO_ACT_OUT = 6;

export class Board {
  #status = html("p", { class: "status", role: "status" });
  #warning = html("p", { class: "warning", role: "alert" });
  #log = html("div", { class: "log", role: "log", "aria-label": words.table.log });
  #take = button(words.table.take, () => this.#move(null), "primary");
  #seats;
  #pile;
  #hand;
  #game;
  #onMove;
  #answeredTurn;
  #jokerDialog;

  /** `onMove(turn, play)` is called once a turn at most; `play` is null for a pass. */
  constructor(game, onMove, signal) {
    this.#onMove = onMove;
    this.#seats = new Seats(signal);
    this.#pile = new Pile(game.seats.length);
    this.#hand = new Hand((card) => this.#choose(card), signal);
    this.element = html(
      "div",
      { class: `board ${game.viewerSeat === undefined ? "watched" : ""}` },
      html("h1", { class: "unseen" }, words.kosyak),
      html("div", { class: "felt" }, this.#seats.element, this.#pile.element, this.#warning),
      this.#log,
      html("div", { class: "prompt" }, this.#status, this.#take),
      game.viewerSeat !== undefined && this.#hand.element,
    );
  }

  /** Acts out the events, unless there are too many to follow, and then shows the game. */
  async advance(events, game) {
    const actsOut = this.#game && events.length <= MOST_EVENTS_TO_ACT_OUT && !document.hidden;
    for (const event of events.slice(-LOG_LINES)) {
      const sentence = describeEvent(game, event);
      if (sentence) this.#log.append(html("p", {}, sentence));
      if (this.#log.childElementCount > LOG_LINES) this.#log.firstChild.remove();
      if (actsOut) await this.#actOut(event, game);
    }
    this.#show(game);
  }

  #show(game) {
    const isNewTurn = game.turn !== this.#game?.turn;
    this.#game = game;
    if (isNewTurn || game.result) this.#jokerDialog?.close();
    const { legalPlays = [], canPass = false } = game.turn === this.#answeredTurn ? {} : game;
    this.element.dataset.turn = game.turn;
    this.#seats.show(game);
    this.#pile.show(game);
    this.#hand.show(game.hand ?? [], legalPlays);
    this.#take.hidden = !canPass;
    this.#status.classList.toggle("yours", canPass || legalPlays.length > 0);
    setText(this.#status, describeTurn(game));
    setText(this.#warning, deadlockWarning(game));
    const focused = document.activeElement;
    if (isNewTurn && (focused === document.body || this.element.contains(focused))) {
      (this.#hand.firstPlayable ?? this.#take).focus({ preventScroll: true });
    }
  }

  async #actOut({ cardPlayed, pileTaken, pileDiscarded, gameEnded }, game) {
    // No slower than the bots, or the table would fall ever further behind them.
    const beat = 300 * Math.min(1, parseFloat(game.botPace ?? "1s"));
    if (cardPlayed || pileTaken) this.#withdrawChoices();
    if (cardPlayed) {
      const inHand = cardPlayed.seat === game.viewerSeat && this.#hand.pull(cardPlayed.card);
      await this.#pile.receive(cardPlayed, inHand || this.#seats.boxOf(cardPlayed.seat), beat);
    } else if (pileTaken) {
      this.#pile.stampKosyak(seatName(game, pileTaken.seat));
      await rest(2 * beat);
      await this.#pile.sendTo(this.#seats.boxOf(pileTaken.seat), beat);
    } else if (pileDiscarded) {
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

  #move(play) {
    this.#answeredTurn = this.#game.turn;
    this.#withdrawChoices();
    this.#onMove(this.#game.turn, play);
  }

  #withdrawChoices() {
    this.#hand.offer([]);
    this.#take.hidden = true;
    if (this.#status.classList.contains("yours")) setText(this.#status, "");
  }
}
