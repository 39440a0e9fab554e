// The front page's list of the tables that this browser has been at.

import { callFrom } from "../attention.js";
import { button, html, setText } from "../dom.js";
import { words } from "../language/index.js";
import { listOf, nameInSentence, rivalNames, timeAgo } from "../language/names.js";
import { addressOf } from "../links.js";
import { listedPlaces, updatePlace } from "../places.js";
import { ownSeat } from "../table/session.js";

const ROWS_AT_A_TIME = 5;

/** Nothing if there are none. Each row shows what was saved, until the server says what is new. */
export function savedTables({ lookout }, onNewTable) {
  const unshown = listedPlaces();
  if (!unshown.length) return null;
  const list = html("ul");
  const more = button(words.saved.more, () => showMore()[0].link.focus(), "plain");
  function showMore() {
    const rows = unshown.splice(0, ROWS_AT_A_TIME).map((place) => new Row(place, lookout));
    list.append(...rows.map((row) => row.element));
    more.hidden = !unshown.length;
    return rows;
  }
  showMore();
  return html(
    "nav",
    { class: "sheet saved", "aria-label": words.saved.title },
    html(
      "div",
      { class: "heading" },
      html("h2", {}, words.saved.title),
      button(words.newTable, onNewTable, "plain"),
    ),
    list,
    more,
  );
}

class Row {
  #names = html("b");
  #state = html("span", { class: "state" });
  #details = html("span", { class: "note" });
  #place;

  constructor(place, lookout) {
    this.#place = place;
    this.link = html("a", { href: addressOf(place) }, this.#names, this.#state, this.#details);
    this.dismiss = button("×", () => this.#setDismissed(true), "plain cross");
    this.undo = button(words.saved.undo, () => this.#setDismissed(false), "plain");
    this.undo.hidden = true;
    this.element = html("li", {}, this.link, this.dismiss, this.undo);
    this.#show();
    lookout.watch(
      place,
      (game) => this.#show(game),
      ({ reason }) => this.#show(undefined, words.saved.problems[reason]),
    );
  }

  /** The token stays, so that the table's link still leads back to the seat. */
  #setDismissed(isDismissed) {
    updatePlace(this.#place, { isDismissed });
    this.element.classList.toggle("dismissed", isDismissed);
    this.undo.hidden = !isDismissed;
    (isDismissed ? this.undo : this.link).focus();
    this.dismiss.hidden = isDismissed;
  }

  #show(game = this.#place.summary, problem = undefined) {
    const text = words.saved;
    const { others, role, usedAt } = this.#place;
    const seats = [...(game?.seats.keys() ?? [])];
    const names = game ? rivalNames(game) : listOf(others);
    const state = problem ?? (game ? stateOf(game, role) : "");
    const tally = seats
      .filter((seat) => game.seats[seat].wins)
      .map((seat) => `${nameInSentence(game, seat)} ★${game.seats[seat].wins}`)
      .join(", ");
    setText(this.#names, names);
    setText(this.#state, state);
    this.#state.classList.toggle("yours", Boolean(game) && state === callFrom(game));
    setText(
      this.#details,
      [game && text.game(game.number), tally && text.tally(tally), timeAgo(usedAt)]
        .filter(Boolean)
        .join(" · "),
    );
    this.dismiss.ariaLabel = text.dismiss(names);
  }
}

function stateOf(game, role) {
  if (role === "invitation") return words.saved.invited;
  if (callFrom(game)) return callFrom(game);
  if (game.seats[ownSeat(game)]?.wantsNext) return words.saved.offered;
  if (game.isOver) return words.saved.between;
  if (game.seats[game.viewerSeat]?.resigned) return words.saved.resigned;
  const { player } = game.seats[game.seatToMove];
  const name = nameInSentence(game, game.seatToMove);
  return player?.open ? words.table.waitingFor(name) : words.table.theirTurn(name);
}
