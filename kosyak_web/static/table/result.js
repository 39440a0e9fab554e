// The sheet that shows how the game ended, and leads on.

import { checkShuffle } from "../api/shuffle.js";
import { busyButton, html, setText } from "../dom.js";
import { words } from "../language/index.js";
import { HOME } from "../links.js";
import { openReview } from "../review/open.js";
import { describeProblem } from "../screens/problem.js";
import { departureOf } from "./commentary.js";
import { describeNextGame, waysToNextGame } from "./next-game.js";
import { explain, headline } from "./outcome.js";
import { nameTag, presenceMarks } from "./seats.js";

export class Result {
  /** This player's own press deals the next game, which is then no surprise. */
  wasAskedToDeal = false;
  #news = html("p", { class: "news", role: "status" });
  #standings = html("div");
  #session;
  #ways;

  constructor(session, firstSeen) {
    const { game, events, place } = (this.#session = session);
    const text = words.result;
    const control = (label, action, kind) =>
      busyButton(label, () => action().catch((error) => this.#tellOf(error)), kind);
    const next = (label, call) =>
      control(
        label,
        async () => {
          this.wasAskedToDeal = true;
          this.wasAskedToDeal = Boolean((await call()).game);
        },
        "primary",
      );
    const sayNo = (label) =>
      control(label, () => session.call("NextGame", { withdraw: true }), "plain");
    // Separate buttons, so that a second press of one cannot be taken for another.
    const refusals = { decline: sayNo(text.decline), withdraw: sayNo(text.withdraw) };
    const deals = {
      ask: next(text.again, () => session.call("NextGame")),
      deal: next(text.again, () => session.callAsHost("NextGame")),
      dealNow: next(text.dealNow, () => session.callAsHost("NextGame")),
      dealAsGuest: next(text.dealNow, () => session.call("NextGame", { withoutAbsent: true })),
    };
    this.#ways = { ...refusals, ...deals };
    const review = async () => {
      const { record } = await session.call("ExportGame", { gameId: game.gameId });
      openReview(record, { viewerSeat: game.viewerSeat, placeId: place.id, number: game.number });
    };
    this.heading = html("h2", { tabindex: -1, "aria-describedby": "explanation" }, headline(game));
    this.element = html(
      "section",
      { class: "sheet framed result" },
      this.heading,
      html(
        "div",
        { class: "content", tabindex: 0 },
        html("p", { id: "explanation" }, explain(game)),
        this.#standings,
        shuffleReport(checkShuffle(game, events, firstSeen), firstSeen.commitment, game.seed),
      ),
      html("div", { class: "offer" }, this.#news, Object.values(refusals)),
      html(
        "div",
        { class: "buttons" },
        html("a", { class: "button", href: HOME }, words.newTable),
        control(text.review, review),
        Object.values(deals),
      ),
    );
  }

  show() {
    const { game } = this.#session;
    const ways = waysToNextGame(this.#session);
    for (const [name, each] of Object.entries(this.#ways)) each.hidden = !ways.includes(name);
    this.#standings.replaceChildren(standings(game));
    setText(this.#news, describeNextGame(game));
  }

  #tellOf(error) {
    if (error.name !== "AbortError") setText(this.#news, describeProblem(error));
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
        html(
          "th",
          { scope: "row" },
          html("div", {}, nameTag(game, seat), presenceMarks(game, seat)),
        ),
        html("td", {}, resigned ? words.table.resigned[departureOf(game, seat)] : cardCount),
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
