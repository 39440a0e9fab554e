// A finished game, step by step, with every hand face up.

import { cardKey } from "../api/cards.js";
import { button, html, setText } from "../dom.js";
import { words } from "../language/index.js";
import { cardName } from "../language/names.js";
import { loadPlace } from "../places.js";
import { dealerRule } from "../screens/rules.js";
import { load, save } from "../storage.js";
import { cardCorner } from "../table/card-face.js";
import { describeEvent } from "../table/commentary.js";
import { headline, reasonFor } from "../table/outcome.js";
import { Pile } from "../table/pile.js";
import { nameTag } from "../table/seats.js";
import { readRecord } from "./record.js";

export function showReview(screen, { record, viewerSeat, placeId, number, openedAt }) {
  const { root, actions, signal, lookout } = screen;
  const text = words.review;
  const { game: recorded, events, positions } = readRecord(record);
  const game = (screen.game = { ...recorded, viewerSeat });
  const last = positions.length - 1;
  // Not in the history entry, which Safari lets a page change only so often.
  const saved = load("review");
  let step = saved && saved.openedAt === openedAt ? saved.step : 0;

  const place = placeId && loadPlace(placeId);
  if (place) lookout.follow(place, number);
  lookout.watchFriends(place);

  const hands = game.seats.map((_, seat) => new OpenHand(game, seat));
  const pile = new Pile(game.seats.length);
  const story = html("p", { class: "story", role: "status" });
  const slider = html("input", {
    type: "range",
    min: 0,
    max: last,
    "aria-label": text.step,
    oninput: () => go(slider.valueAsNumber),
  });
  const counter = html("span", { class: "counter", "aria-hidden": "true" });
  const moves = {
    Home: ["«", text.first, () => 0],
    ArrowLeft: ["‹", text.previous, () => step - 1],
    ArrowRight: ["›", text.next, () => step + 1],
    End: ["»", text.last, () => last],
  };
  const steppers = Object.values(moves).map(([sign, label, target]) =>
    Object.assign(
      button(sign, () => go(target())),
      { ariaLabel: label },
    ),
  );
  steppers[2].dataset.focus = "";

  function go(wanted) {
    step = slider.value = Math.max(0, Math.min(last, wanted));
    save("review", { openedAt, step });
    const position = positions[step];
    const [made] = position.events;
    const mover = (made?.cardPlayed ?? made?.pileTaken ?? made?.seatResigned)?.seat;
    hands.forEach((hand, seat) => hand.show(position.hands[seat], seat === mover));
    pile.show(position);
    const sentences = position.events.map((event) => describeEvent(game, event, events));
    if (!step) sentences.push(dealerRule(game));
    // A resignation that ends the game has just been told.
    if (step === last && game.result.reason !== "END_REASON_RESIGNATION")
      sentences.push(reasonFor(game));
    if (step === last) sentences.push(headline(game));
    setText(story, sentences.join(" "));
    setText(counter, `${step} / ${last}`);
  }

  function onKey(event) {
    const isTaken = event.target === slider || event.target.closest?.("dialog");
    if (!moves[event.key] || isTaken || event.altKey || event.metaKey) return;
    event.preventDefault();
    go(moves[event.key][2]());
  }

  addEventListener("keydown", onKey, { signal });
  actions.append(
    button(text.back, () => history.back(), "quiet"),
    button(text.save, () => download(record), "quiet"),
  );
  go(step);
  root.append(
    html(
      "div",
      { class: "review" },
      html("h1", { class: "unseen" }, text.title),
      html(
        "ul",
        { class: "open-hands", tabindex: 0, "aria-label": text.hands },
        hands.map((hand) => hand.element),
      ),
      html("div", { class: "felt" }, pile.element),
      story,
      html("div", { class: "scrubber" }, slider, counter),
      html("div", { class: "buttons", "data-repeats": true }, steppers),
    ),
  );
}

class OpenHand {
  #cards = html("span", { class: "corners", role: "img" });
  #count = html("span", { class: "standing" });
  #shown;

  constructor(game, seat) {
    const who = html("span", { class: "who" }, nameTag(game, seat), this.#count);
    this.element = html("li", {}, who, this.#cards);
  }

  show(cards, hasMoved) {
    this.element.ariaCurrent = hasMoved ? "true" : null;
    if (hasMoved) this.element.scrollIntoView({ block: "nearest" });
    if (cards.map(cardKey).join() === this.#shown) return;
    this.#shown = cards.map(cardKey).join();
    setText(this.#count, words.cards(cards.length));
    this.#cards.ariaLabel = cards.map((card) => cardName(card)).join(", ") || words.cards(0);
    this.#cards.replaceChildren(...cards.map(cardCorner));
  }
}

function download(record) {
  const href = URL.createObjectURL(new Blob([record], { type: "application/json" }));
  html("a", { href, download: `kosyak-${new Date().toISOString().slice(0, 10)}.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
