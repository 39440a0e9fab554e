// The middle of the table: a place for a card from every seat, and the discards.

import { html, setText, styled } from "../dom.js";
import { words } from "../language/index.js";
import { cardName } from "../language/names.js";
import { cardBack, cardFace } from "./card-face.js";
import { flyFrom, flyTo } from "./motion.js";

const TILTS = [-3, 2, -1.5, 3, -2];

export class Pile {
  #places = html("div", { class: "pile", role: "img" });
  #discards = html("div", { class: "discards" });
  #discardCount = html("span");
  #stamp = html("div", { class: "stamp", "aria-hidden": "true" });
  #plays = [];
  element = html(
    "div",
    { class: "middle" },
    this.#places,
    html("div", { class: "aside" }, this.#discards, this.#discardCount),
    this.#stamp,
  );

  constructor(seatCount) {
    styled(this.element, { places: seatCount });
    this.#places.append(
      ...TILTS.slice(0, seatCount).map((tilt) =>
        styled(html("span", { class: "place" }), { tilt }),
      ),
    );
  }

  show({ pile = [], discardedCount = 0 }) {
    this.#clear();
    pile.forEach((play) => this.#lay(play));
    const depth = Math.min(5, Math.ceil(discardedCount / 6));
    this.#discards.replaceChildren(
      ...TILTS.slice(0, depth).map((tilt) => styled(cardBack(), { tilt })),
    );
    setText(this.#discardCount, discardedCount ? words.table.discarded(discardedCount) : "");
  }

  receive(play, fromBox, ms) {
    return flyFrom(this.#lay(play), fromBox, ms);
  }

  async sendTo(box, ms) {
    await Promise.all(
      [...this.#places.querySelectorAll(".card")].map((card) => flyTo(card, box, ms)),
    );
    this.#clear();
  }

  discard(ms) {
    return this.sendTo(this.#discards.getBoundingClientRect(), ms);
  }

  /** The stamp fades by itself. */
  stampKosyak(name) {
    this.#stamp.replaceChildren(
      html("p", {}, html("b", {}, words.table.stamp), html("bdi", {}, name)),
    );
  }

  #lay(play) {
    const face = cardFace(play.card, play.declaredRank);
    this.#places.children[this.#plays.length].append(face);
    this.#plays.push(play);
    this.#describe();
    return face;
  }

  #clear() {
    this.#plays = [];
    for (const place of this.#places.children) place.replaceChildren();
    this.#describe();
  }

  #describe() {
    const names = this.#plays.map(({ card, declaredRank }) => cardName(card, declaredRank));
    this.#places.setAttribute(
      "aria-label",
      `${words.table.pile}: ${names.join(", ") || words.cards(0)}`,
    );
  }
}
