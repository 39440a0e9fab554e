// Between the table and the hand: what just happened, whose turn it is, and what can be done.

import { button, html, setText } from "../dom.js";
import { words } from "../language/index.js";
import { duration } from "../language/names.js";
import { describeTurn } from "./commentary.js";
import { mayResume } from "./session.js";
import { isClockWaiting, isStuck, onlyBotsPlayOn, secondsToClockStart } from "./waiting.js";

const LOG_LINES = 6;

export class Prompt {
  #log = html("div", { class: "log", role: "log", "aria-label": words.table.log });
  #status = html("p", { class: "status", role: "status" });
  #countdown = html("p", { class: "countdown" });
  #buttons;
  #isHost;
  #game;
  #events;
  #isMoving = false;

  /** `actions` has what each button does. */
  constructor(actions, isHost) {
    this.#isHost = isHost;
    this.#buttons = {
      take: button(words.table.take, actions.take, "primary take"),
      abort: button(words.table.abort, actions.abort, "primary"),
      resume: button(words.table.resume, actions.startClock),
      startNow: button(words.table.startNow, actions.startNow),
      help: button(words.table.whatNow, actions.help),
    };
    this.#offer();
    this.element = html(
      "div",
      { class: "prompt" },
      html("div", {}, this.#log, this.#status, this.#countdown),
      Object.values(this.#buttons),
    );
  }

  get take() {
    return this.#buttons.take;
  }

  /** `isNoted` if a note on the table says the same. */
  tell(sentence, isNoted) {
    this.#log.append(html("p", { class: isNoted && "noted" }, sentence));
    if (this.#log.childElementCount > LOG_LINES) this.#log.firstChild.remove();
  }

  show(game, events) {
    this.#game = game;
    this.#events = events;
    this.#isMoving = false;
    this.#status.classList.toggle("yours", Boolean(game.canPass || game.legalPlays));
    setText(this.#status, describeTurn(game));
    this.tick();
  }

  /** While a move is on its way, or is being acted out. */
  withdraw(sentence = "") {
    this.#isMoving = true;
    if (!this.take.hidden) this.#offer();
    if (this.#status.classList.contains("yours")) setText(this.#status, sentence);
  }

  tick() {
    if (!this.#game || this.#isMoving) return;
    const [game, events] = [this.#game, this.#events];
    const left = secondsToClockStart(game);
    const countdown = left === undefined ? "" : words.table.clockStartsIn(duration(left));
    setText(this.#countdown, game.clockStopped ? words.table.paused : countdown);
    if (game.canPass) this.#offer("take");
    else if (this.#isHost && onlyBotsPlayOn(game)) this.#offer("abort");
    else if (mayResume(game, this.#isHost)) this.#offer("resume");
    else if (this.#isHost && isClockWaiting(game, events)) this.#offer("startNow");
    else if (isStuck(game)) this.#offer("help");
    else this.#offer();
  }

  #offer(chosen) {
    for (const [name, each] of Object.entries(this.#buttons))
      if (each.hidden !== (name !== chosen)) each.hidden = name !== chosen;
  }
}
