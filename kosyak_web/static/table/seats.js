// The players round the table, clockwise from the viewer, and the turn clock.

import { builtInBots } from "../bots.js";
import { html, setText, styled } from "../dom.js";
import { words } from "../language/index.js";
import { botName, duration, nameAndNumber } from "../language/names.js";
import { cardBack } from "./card-face.js";
import { departureOf } from "./commentary.js";
import { hasFriends, isPerson } from "./session.js";
import { secondsForMove } from "./waiting.js";

const HURRY_SECONDS = 5;
// How far this device's idea of the server's time may be out.
const SKEW_SECONDS = 3;
const MOST_BACKS = 9;
const BOT_MARKS = new Map(Object.entries({ random: "⚄", greedy: "♦", casual: "♞", strong: "♛" }));

export class Seats {
  element = html("ul", { class: "seats" });
  #seats = [];
  #game;
  #wasShownOnBank;

  show(game) {
    this.#game = game;
    this.#wasShownOnBank = secondsForMove(game) < bankOfMover(game) + SKEW_SECONDS;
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

  /** The dial counts the move's own time, and then the seat's time bank. */
  tick() {
    const clock = this.element.querySelector(".clock");
    if (!clock) return;
    const { turnTimeout, timeBank } = this.#game;
    const all = secondsForMove(this.#game);
    const bank = bankOfMover(this.#game);
    const isOnBank = bank > 0 && (this.#wasShownOnBank || all <= bank);
    const left = isOnBank ? all : all - bank;
    const dial = styled(clock.parentElement, {
      left: left / parseFloat(isOnBank ? timeBank : turnTimeout),
    });
    dial.classList.toggle("on-bank", isOnBank);
    dial.classList.toggle("hurry", all <= HURRY_SECONDS);
    setText(clock, onDial(Math.ceil(left)));
    clock.setAttribute("aria-label", words.table.secondsLeft(Math.ceil(all)));
    const tag = this.element.querySelector(".bank");
    if (tag) setText(tag, isOnBank ? words.table.onBank : `+${duration(bank, "narrow")}`);
  }
}

const bankOfMover = ({ seats, seatToMove }) => parseFloat(seats[seatToMove]?.timeBankLeft ?? 0);

const onDial = (seconds) => (seconds < 120 ? String(seconds) : duration(seconds, "narrow"));

/** A long name is shortened, but never the number that tells it from its namesake. */
export function nameTag(game, seat) {
  const [name, number] = nameAndNumber(game, seat);
  const ending = number && `\u00a0${number}`;
  // A built-in bot's name is never shortened, so its number can share a line with the last word.
  const parts = builtInBots().map(botName).includes(name)
    ? html("bdi", {}, name, ending)
    : [html("bdi", {}, name), ending && html("span", {}, ending)];
  return html("span", { class: "name", title: name }, parts);
}

/** Whether the player is there, and whether they are the host. Only friends need to know. */
export function presenceMarks(game, seat) {
  const text = words.table;
  const { player = {}, nextPlayer, connected } = game.seats[seat];
  // Once a seat has changed hands, it is the newcomer who is connected or not.
  if (!hasFriends(game) || !isPerson(player) || nextPlayer) return [];
  const label = connected ? text.online : text.away;
  const presence = `presence ${connected ? "on" : ""}`;
  return [
    html("span", { class: presence, role: "img", "aria-label": label, title: label }),
    player.host && html("span", { class: "host" }, text.host),
  ];
}

function seatElement(game, seat, position) {
  const text = words.table;
  const { player = {}, cardCount = 0, wins, resigned, connected, timeBankLeft } = game.seats[seat];
  const isToMove = seat === game.seatToMove;
  const isTimed = isToMove && (game.turnDeadline || game.turnTimeLeft);
  const isAway = !player.bot && !connected && !game.result;
  const absence = resigned
    ? text.resigned[departureOf(game, seat)]
    : (player.open && text.open) || (isAway && text.away);
  const backs =
    seat === game.viewerSeat ? 0 : Math.min(MOST_BACKS, cardCount, 3 + Math.ceil(cardCount / 5));
  const fan = Array.from({ length: backs }, (_, i) =>
    styled(cardBack(), { turn: i - (backs - 1) / 2 }),
  );
  const avatar = html(
    "span",
    { class: "avatar" },
    isTimed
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
      absence
        ? html("span", { class: "tag" }, absence)
        : isTimed && parseFloat(timeBankLeft) > 0 && html("span", { class: "tag bank" }),
    ),
  );
}
