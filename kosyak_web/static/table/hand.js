// The viewer's cards: one button for each rank.

import { cardKey } from "../api/cards.js";
import { html, styled } from "../dom.js";
import { moveFocusAlong } from "../focus.js";
import { words } from "../language/index.js";
import { cardName, rankName } from "../language/names.js";
import { cardFace } from "./card-face.js";
import { layOut } from "./hand-layout.js";

export class Hand {
  element = html("div", {
    class: "hand",
    role: "toolbar",
    "aria-label": words.table.hand,
    onkeydown: (event) => moveFocusAlong(this.element, event),
  });
  #stacks = new Map();
  #cards = [];
  #onChoice;

  constructor(onChoice, signal) {
    this.#onChoice = onChoice;
    addEventListener("resize", () => this.#arrange(), { signal });
  }

  show(cards, legalPlays) {
    this.#cards = cards;
    const ranks = [...new Set(cards.map(({ rank }) => rank))];
    for (const [rank, stack] of this.#stacks) {
      if (ranks.includes(rank)) continue;
      stack.remove();
      this.#stacks.delete(rank);
    }
    // Stacks that stay are never moved in the document, which would cost them the focus.
    ranks.forEach((rank, index) => {
      if (!this.#stacks.has(rank)) {
        this.#stacks.set(rank, this.#newStack(rank));
        this.element.insertBefore(this.#stacks.get(rank), this.element.children[index]);
      }
      this.#fill(this.#stacks.get(rank), this.#ofRank(rank));
    });
    this.offer(legalPlays);
    this.#arrange();
  }

  /** Raises the cards that may be played, or marks the one that is on its way to the server. */
  offer(legalPlays, sent) {
    for (const [rank, stack] of this.#stacks) {
      const isPlayable = legalPlays.some(({ card }) => card.rank === rank);
      stack.setAttribute("aria-disabled", !isPlayable);
      stack.classList.toggle("sent", rank === sent?.rank);
      stack.tabIndex = isPlayable || stack === this.element.firstChild ? 0 : -1;
    }
    this.element.classList.toggle("choosing", legalPlays.length > 0);
  }

  get firstPlayable() {
    return this.element.querySelector("[aria-disabled=false]");
  }

  /** Takes a card out, and gives the box in which it lay. */
  pull(card) {
    const box = this.element
      .querySelector(`[data-card="${cardKey(card)}"]`)
      ?.getBoundingClientRect();
    const position = this.#cards.map(cardKey).indexOf(cardKey(card));
    this.show(
      this.#cards.filter((_, index) => index !== position),
      [],
    );
    return box;
  }

  #ofRank(rank) {
    return this.#cards.filter((card) => card.rank === rank);
  }

  #newStack(rank) {
    const onclick = ({ target, currentTarget }) => {
      if (currentTarget.getAttribute("aria-disabled") === "true") return;
      const cards = this.#ofRank(rank);
      const touched = target.closest(".card")?.dataset.card;
      this.#onChoice(cards.find((card) => cardKey(card) === touched) ?? cards.at(-1));
    };
    return html("button", { type: "button", class: "stack", "data-rank": rank, onclick });
  }

  #fill(stack, cards) {
    const contents = cards.map(cardKey).join();
    if (stack.dataset.contents === contents) return;
    stack.dataset.contents = contents;
    const [first] = cards;
    const several = `${rankName(first.rank)}, ${words.cards(cards.length)}`;
    stack.setAttribute("aria-label", cards.length > 1 ? several : cardName(first));
    stack.replaceChildren(...cards.map((card, depth) => styled(cardFace(card), { depth })));
    if (cards.length > 1) stack.lastChild.append(html("i", { class: "copies" }, cards.length));
  }

  #arrange() {
    const stacks = [...this.element.children];
    if (!stacks.length || this.element.hidden) return;
    const room = this.element.clientWidth / stacks[0].firstChild.offsetWidth;
    const layout = layOut(
      stacks.map((stack) => stack.childElementCount),
      room,
    );
    styled(this.element, { rows: layout.rows, under: layout.under });
    this.element.classList.toggle("tight", layout.isTight);
    layout.stacks.forEach(({ row, x, width }, index) => {
      const offCentre = (x + width / 2 + 0.2) / (room / 2) - 1;
      styled(stacks[index], { row, x, width, bend: layout.rows > 1 ? 0 : offCentre });
    });
  }
}
