// The players round the table, clockwise from the viewer, and the turn clock.

import { html, setText, styled } from "../dom.js";
import { words } from "../language/index.js";
import { duration, nameAndNumber } from "../language/names.js";
import { cardBack } from "./card-face.js";
import { hasFriends, isPerson } from "./session.js";
import { secondsForMove } from "./waiting.js";

const HURRY_SECONDS = 5;
const MOST_BACKS = 9;
const BOT_MARKS = new Map(Object.entries({ random: "⚄", greedy: "♦", casual: "♞", strong: "♛" }));

export class Seats {
  element = html("ul", { class: "seats" });
  #seats = [];
  #game;
  #now;

  constructor(now) {
    this.#now = now;
  }

  show(game) {
    this.#game = game;
    const count = game.seats.length;
    const nearest = game.viewerSeat ?? 0;
    this.#seats = game.seats.map((_, seat) =>
      seatElement(game, seat, (seat - nearest + count) % count),
    );
    this.element.dataset.count = count;
    this.element.replaceChildren(...this.#seats.slice(nearest), ...this.#seats.slice(0, nearest));
    this.tick();
  }

  boxOf(seat) {
    return this.#seats[seat].querySelector(".avatar").getBoundingClientRect();
  }

  tick() {
    const clock = this.element.querySelector(".clock");
    if (!clock) return;
    const whole = parseFloat(this.#game.turnTimeout);
    const left = secondsForMove(this.#game, this.#now());
    styled(clock.parentElement, { left: left / whole }).classList.toggle(
      "hurry",
      left <= HURRY_SECONDS,
    );
    setText(clock, onDial(Math.ceil(left)));
    clock.setAttribute("aria-label", words.table.secondsLeft(Math.ceil(left)));
  }
}

const onDial = (seconds) => (seconds < 120 ? String(seconds) : duration(seconds, "narrow"));

/** A long name is shortened, but never the number that tells it from its namesake. */
export function nameTag(game, seat) {
  const [name, number] = nameAndNumber(game, seat);
  return html(
    "span",
    { class: "name", title: name },
    html("bdi", {}, name),
    number && html("span", {}, `\u00a0${number}`),
  );
}

/** Whether the player is there, and whether they are the host. Only friends need to know. */
export function presenceMarks(game, seat) {
  const text = words.table;
  const { player = {}, nextPlayer, connected } = game.seats[seat];
  // Once a seat has changed hands, it is the newcomer who is connected or not.
  if (!hasFriends(game) || !isPerson(player) || nextPlayer) return [];
  const label = connected ? text.online : text.offline;
  const presence = `presence ${connected ? "on" : ""}`;
  return [
    html("span", { class: presence, role: "img", "aria-label": label, title: label }),
    player.host && html("span", { class: "host" }, text.host),
  ];
}

function seatElement(game, seat, position) {
  const text = words.table;
  const { player = {}, cardCount = 0, wins, resigned, connected } = game.seats[seat];
  const isToMove = seat === game.seatToMove;
  const isAway = !player.bot && !connected && !game.result;
  const absence = resigned ? text.resigned : player.open ? text.open : isAway && text.offline;
  const backs =
    seat === game.viewerSeat ? 0 : Math.min(MOST_BACKS, cardCount, 3 + Math.ceil(cardCount / 5));
  const fan = Array.from({ length: backs }, (_, i) =>
    styled(cardBack(), { turn: i - (backs - 1) / 2 }),
  );
  const avatar = html(
    "span",
    { class: "avatar" },
    isToMove && (game.turnDeadline || game.turnTimeLeft)
      ? html("span", { class: "clock", role: "timer" })
      : html(
          "span",
          { "aria-hidden": "true" },
          BOT_MARKS.get(player.bot) ?? [...(player.name ?? player.bot ?? "♠")][0].toUpperCase(),
        ),
  );
  return html(
    "li",
    {
      class: `seat ${absence ? "absent" : ""}`,
      "data-position": position,
      "aria-current": isToMove && "true",
    },
    html("span", { class: "fan" }, fan),
    html(
      "span",
      { class: "plaque" },
      styled(avatar, { hue: [28, 205, 335, 265, 95][seat] }),
      nameTag(game, seat),
      html(
        "span",
        { class: "standing" },
        html("span", { class: cardCount <= 3 && "few" }, words.cards(cardCount)),
        wins &&
          html("span", { class: "wins", role: "img", "aria-label": text.wins(wins) }, `★${wins}`),
      ),
      seat === game.dealer &&
        html(
          "span",
          { class: "dealer", role: "img", "aria-label": text.dealer, title: text.dealer },
          text.dealer[0].toUpperCase(),
        ),
      presenceMarks(game, seat),
      absence && html("span", { class: "tag" }, absence),
    ),
  );
}
