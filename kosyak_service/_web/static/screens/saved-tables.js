// The front page's list of the tables that this browser has been at.

import { button, html, setText } from "../dom.js";
import { words } from "../language/index.js";
import { listOf, nameInSentence, timeAgo } from "../language/names.js";
import { addressOf } from "../links.js";
import { hasOpened, noteTable, places, updatePlace } from "../places.js";

/** Nothing if there are none. Each row shows what was saved, until the server says what is new. */
export function savedTables({ client, signal }, onNewTable) {
  const rows = listed().map((place) => new Row(place));
  if (!rows.length) return null;
  const update = async () => {
    for (const row of rows) if (!document.hidden && !signal.aborted) await row.update(client);
  };
  document.addEventListener("visibilitychange", update, { signal });
  update();
  return html(
    "nav",
    { class: "sheet saved", "aria-label": words.saved.title },
    html(
      "div",
      { class: "heading" },
      html("h2", {}, words.saved.title),
      button(words.newTable, onNewTable, "plain"),
    ),
    html(
      "ul",
      {},
      rows.map((row) => row.element),
    ),
  );
}

/** A seat whose link was replaced has two places, of which the later one is listed. */
function listed() {
  const chair = ({ id, tableId, summary }) =>
    tableId ? `${tableId}/${summary.viewerSeat ?? summary.nextViewerSeat}` : id;
  const all = places().filter(hasOpened);
  return all.filter(
    (place) => !place.isDismissed && place === all.find((other) => chair(other) === chair(place)),
  );
}

class Row {
  #names = html("b");
  #state = html("span", { class: "state" });
  #details = html("span", { class: "note" });
  #place;

  constructor(place) {
    this.#place = place;
    this.link = html("a", { href: addressOf(place) }, this.#names, this.#state, this.#details);
    this.dismiss = button("×", () => this.#setDismissed(true), "plain cross");
    this.undo = button(words.saved.undo, () => this.#setDismissed(false), "plain");
    this.undo.hidden = true;
    this.element = html("li", {}, this.link, this.dismiss, this.undo);
    this.#show();
  }

  async update(client) {
    try {
      noteTable(this.#place, await client.latestGame(this.#place));
      this.#show();
    } catch ({ reason }) {
      this.#show(words.saved.problems[reason]);
    }
  }

  /** The token stays, so that the table's link still leads back to the seat. */
  #setDismissed(isDismissed) {
    updatePlace(this.#place, { isDismissed });
    this.element.classList.toggle("dismissed", isDismissed);
    this.undo.hidden = !isDismissed;
    (isDismissed ? this.undo : this.link).focus();
    this.dismiss.hidden = isDismissed;
  }

  #show(problem) {
    const text = words.saved;
    const { summary: game, others, role, usedAt } = this.#place;
    const seats = [...(game?.seats.keys() ?? [])];
    const rivals = seats.filter((seat) => seat !== game.viewerSeat);
    const names = listOf(game ? rivals.map((seat) => nameInSentence(game, seat)) : others);
    const state = problem ?? (game ? stateOf(game, role) : "");
    // In the order of the names, after the viewer's own.
    const tally = [...seats.filter((seat) => !rivals.includes(seat)), ...rivals]
      .map((seat) => game.seats[seat].wins ?? 0)
      .join(":");
    setText(this.#names, names);
    setText(this.#state, state);
    this.#state.classList.toggle("yours", state === words.table.yourTurn);
    setText(
      this.#details,
      [game && text.game(game.number), game && text.tally(tally), timeAgo(usedAt)]
        .filter(Boolean)
        .join(" · "),
    );
    this.dismiss.ariaLabel = text.dismiss(names);
  }
}

function stateOf(game, role) {
  if (role === "invitation") return words.saved.invited;
  if (game.isOver) return words.saved.between;
  if (game.seats[game.viewerSeat]?.resigned) return words.saved.resigned;
  if (game.seatToMove === game.viewerSeat) return words.table.yourTurn;
  const { player } = game.seats[game.seatToMove];
  const name = nameInSentence(game, game.seatToMove);
  return player?.open ? words.table.waitingFor(name) : words.table.theirTurn(name);
}
