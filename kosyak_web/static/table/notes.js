// One note at a time on the table. It stays until it is dismissed or has surely been seen.

import { serverNow } from "../api/connect.js";
import { button, html, setText } from "../dom.js";
import { words } from "../language/index.js";
import { houseRules } from "../screens/rules.js";
import { describeEvent, isNews } from "./commentary.js";

const TIME_TO_READ_MS = 15_000;

const forNextBoard = [];

/** For news that comes while there is no table on the screen, or one that is about to go. */
export const pinOnNextBoard = (text) => forNextBoard.push(text);

export class Notes {
  #text = html("p");
  #action = button("", () => this.#dismiss().action(), "plain");
  #pinned = [];
  #dismissed = new Set();
  #ofGame = [];
  #unanswered;
  #shown;
  element = html(
    "div",
    { class: "table-note", hidden: true },
    html("div", {}, this.#text, this.#action),
    Object.assign(
      button("×", () => this.#dismiss(), "plain cross"),
      { ariaLabel: words.dismiss },
    ),
  );

  constructor() {
    for (const text of forNextBoard.splice(0)) this.pin({ text, isBrief: true });
  }

  /** A note of the page's own: `{ text }`, and perhaps `label`, `action` and `onDismiss`. */
  pin(note) {
    this.#pinned.unshift({ ...note, id: note, time: new Date(serverNow()).toISOString() });
    this.#draw();
  }

  /** Covers every other note while a press is waiting for the server. */
  showSlowCalls(calls) {
    const isResigning = [...calls].some(({ method }) => method === "Resign");
    const text = isResigning ? words.table.resignationWaits : words.table.pressWaits;
    this.#unanswered = calls.size > 0 && { id: {}, text };
    this.#draw();
  }

  show(game, events) {
    const isOwnMove = ({ mover, cardPlayed, pileTaken }) =>
      mover === "MOVER_CLIENT" && (cardPlayed ?? pileTaken)?.seat === game.viewerSeat;
    const movedAt = Date.parse(
      events.findLast((event) => !event.seatResigned && isOwnMove(event))?.time,
    );
    const isUnread = ({ time }) => !(movedAt - Date.parse(time) > TIME_TO_READ_MS);
    this.#pinned = this.#pinned.filter((note) => !note.isBrief || isUnread(note));
    const news = events.findLast((event) => isNews(game, event, events));
    const rules = houseRules(game).join(" ");
    this.#ofGame = [
      news && isUnread(news) && { id: news.sequence, text: describeEvent(game, news, events) },
      rules && !game.result && isUnread(events[0]) && { id: "rules", text: rules },
    ];
    this.#draw();
  }

  #draw() {
    const [news, rules] = this.#ofGame;
    const before = this.#shown;
    const note = (this.#shown = [this.#unanswered, news, ...this.#pinned, rules].find(
      (each) => each && !this.#dismissed.has(each.id),
    ));
    this.element.hidden = !note;
    if (!note) return;
    // The log has announced the news already.
    if (note.id !== before?.id) this.#text.role = note === news ? null : "alert";
    setText(this.#text, note.text);
    setText(this.#action, note.label ?? "");
    this.#action.hidden = !note.action;
  }

  #dismiss() {
    const note = this.#shown;
    this.#dismissed.add(note.id);
    note.onDismiss?.();
    this.#draw();
    return note;
  }
}
