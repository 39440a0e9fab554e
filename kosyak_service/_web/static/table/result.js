// How the game ended.

import { button, html } from "../dom.js";
import { words } from "../language/index.js";
import { listOf, nameInSentence, seatName } from "../language/names.js";
import { HOME } from "../links.js";

export class Result {
  #news = html("p", { class: "news", role: "status" });
  #next;

  /** `verdict` is from `checkShuffle`. */
  constructor(game, verdict, commitment, onNext) {
    const text = words.result;
    const isSeated = game.viewerSeat !== undefined;
    this.#next = button(isSeated ? text.again : text.watchNext, onNext, "primary");
    this.#next.hidden = !isSeated;
    this.heading = html("h2", { tabindex: -1 }, headline(game));
    this.element = html(
      "section",
      { class: "sheet result" },
      this.heading,
      html("p", {}, text.reasons[game.result.reason] ?? text.otherReason),
      standings(game),
      shuffleReport(verdict, commitment, game.seed),
      this.#news,
      html(
        "div",
        { class: "buttons" },
        html("a", { class: "button", href: HOME }, words.newTable),
        this.#next,
      ),
    );
  }

  announceNextGame() {
    this.#news.textContent = words.result.nextDealt;
    this.#next.hidden = false;
  }
}

function headline(game) {
  const text = words.result;
  const { winners = [] } = game.result;
  if (!winners.length) return text.nobody;
  if (winners.includes(game.viewerSeat)) return winners.length > 1 ? text.youShare : text.youWin;
  const names = winners.map((seat) => nameInSentence(game, seat));
  return names.length > 1 ? text.winners(listOf(names)) : text.winner(names[0]);
}

function standings(game) {
  const rows = game.seats
    .map(({ cardCount = 0, wins = 0, resigned = false }, seat) => ({
      seat,
      cardCount,
      wins,
      resigned,
    }))
    .sort((a, b) => a.resigned - b.resigned || a.cardCount - b.cardCount)
    .map(({ seat, cardCount, wins, resigned }) =>
      html(
        "tr",
        { class: game.result.winners?.includes(seat) && "winner" },
        html("th", { scope: "row" }, html("bdi", {}, seatName(game, seat))),
        html("td", {}, resigned ? words.table.resigned : cardCount),
        html("td", {}, wins),
      ),
    );
  const head = html(
    "tr",
    {},
    words.result.columns.map((title) => html("th", { scope: "col" }, title)),
  );
  return html("table", {}, html("thead", {}, head), html("tbody", {}, rows));
}

function shuffleReport(verdict, commitment, seed) {
  const text = words.result;
  if (verdict === "chosen" || verdict === "unknown")
    return html("p", { class: "note" }, text.shuffle[verdict]);
  return html(
    "details",
    { class: `shuffle ${verdict === "fair" ? "fair" : "problem"}` },
    html("summary", {}, text.shuffle[verdict]),
    html("p", { class: "note" }, text.proof),
    html("p", { class: "note" }, `${text.commitment}: `, html("code", {}, commitment)),
    html("p", { class: "note" }, `${text.seed}: `, html("code", {}, seed)),
  );
}
