// The sheet that shows how the game ended, and leads on.

import { busyButton, html, setText } from "../dom.js";
import { words } from "../language/index.js";
import { HOME } from "../links.js";
import { explain, headline } from "./outcome.js";
import { nameTag } from "./seats.js";

export class Result {
  #news = html("p", { class: "news", role: "status" });
  #next;

  /** `shuffle` has the `verdict` of `checkShuffle`, and the `commitment` that it checked. */
  constructor({ game, events, mayDeal }, shuffle, { onNext, onReview }) {
    const text = words.result;
    const isWatching = game.viewerSeat === undefined && !mayDeal;
    this.#next = busyButton(isWatching ? text.watchNext : text.again, onNext, "primary");
    this.#next.hidden = !mayDeal;
    this.heading = html("h2", { tabindex: -1, "aria-describedby": "explanation" }, headline(game));
    this.element = html(
      "section",
      { class: "sheet framed result" },
      this.heading,
      html(
        "div",
        { class: "content", tabindex: 0 },
        html("p", { id: "explanation" }, explain(game, events)),
        standings(game),
        shuffleReport(shuffle, game.seed),
      ),
      this.#news,
      html(
        "div",
        { class: "buttons" },
        html("a", { class: "button", href: HOME }, words.newTable),
        busyButton(text.review, onReview),
        this.#next,
      ),
    );
  }

  tell(sentence) {
    setText(this.#news, sentence);
  }

  announceNextGame() {
    this.tell(words.result.nextDealt);
    this.#next.hidden = false;
  }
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
        html("th", { scope: "row" }, nameTag(game, seat)),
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

function shuffleReport({ verdict, commitment }, seed) {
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
