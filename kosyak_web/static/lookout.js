// Watches the tables that are not on the screen, and calls the player to one that needs them.

import { Client } from "./api/client.js";
import { alertTo, callFrom, isOwnTurn, showInTitle } from "./attention.js";
import { busyButton, button, html, setText } from "./dom.js";
import { words } from "./language/index.js";
import { rivalNames } from "./language/names.js";
import { addressOf } from "./links.js";
import { listedPlaces, noteTable, updatePlace } from "./places.js";
import { isAsked } from "./table/next-game.js";
import { hasFriends } from "./table/session.js";

const IN_USE_MS = 12 * 3600 * 1000;
const MOST_TABLES = 5;
const WAIT_FOR_OTHER_TAB_MS = 1000;

const dismissed = new Set();

const isWithFriends = ({ role, summary, usedAt }) =>
  role === "seat" && summary && hasFriends(summary) && Date.now() - usedAt < IN_USE_MS;

export class Lookout {
  #client;
  #strip;
  #watched = new Map();
  #calledTo;

  constructor(strip, signal) {
    this.#strip = strip;
    this.#client = new Client(signal, () => {});
  }

  /** `shown` is the place on the screen, if there is one. */
  watchFriends(shown) {
    const others = listedPlaces().filter(({ tableId }) => tableId !== shown?.tableId);
    for (const place of others.filter(isWithFriends).slice(0, MOST_TABLES)) this.watch(place);
  }

  /** Asks again and again, because a browser has too few connections for a stream to each table. */
  async watch(place, onSight = () => {}, onRefusal = () => {}) {
    const isWatched = this.#watched.has(place.id);
    this.#watched.set(place.id, { onSight, onRefusal });
    if (isWatched) return;
    const isAskedOnce = this.#watched.size > 2 * MOST_TABLES;
    const numberSeen = place.summary?.number;
    try {
      for (; ; await this.#client.pause()) {
        if (document.hidden && !isWithFriends(place)) continue;
        this.#see(place, await this.#client.latestGame(place), numberSeen);
        this.#watched.get(place.id).onSight(place.summary);
        if (isAskedOnce) return;
      }
    } catch (error) {
      const told = this.#watched.get(place.id);
      if (!(await this.#hasNewToken(place, error))) return told.onRefusal(error);
      this.#watched.delete(place.id);
      this.watch(place, told.onSight, told.onRefusal);
    }
  }

  /** For a player who has only stepped aside, and so still counts as being at the table. */
  async follow(place, numberSeen) {
    try {
      for await (const { game } of this.#client.follow(place.gameId, place.token))
        this.#see(place, game, numberSeen);
    } catch (error) {
      // Any other fault is left for the table's own screen to tell.
      if (await this.#hasNewToken(place, error)) this.follow(place, numberSeen);
    }
  }

  /** Another tab may have replaced the token, and be about to store the new one. */
  async #hasNewToken(place, { reason }) {
    const { token } = place;
    if (reason !== "BAD_TOKEN") return false;
    await this.#client.pause(WAIT_FOR_OTHER_TAB_MS).catch(() => {});
    return updatePlace(place).token !== token;
  }

  #see(place, game, numberSeen) {
    noteTable(place, game);
    if (!isWithFriends(place)) return;
    alertTo(game);
    if (this.#calledTo && this.#calledTo.placeId !== place.id) return;
    const hasBegun = game.number > numberSeen && !game.result;
    const text = callFrom(game) || (hasBegun && words.alerts.begun);
    const id = `${game.gameId}/${isOwnTurn(game) ? game.turn : text}`;
    if (!text || dismissed.has(id)) return this.#calledTo && this.#endCall();
    if (!this.#calledTo) this.#beginCall(place, game);
    this.#calledTo = { placeId: place.id, id };
    setText(this.#strip.querySelector("b"), text);
    const [decline, dismiss] = this.#strip.querySelectorAll("button");
    [decline.hidden, dismiss.hidden] = [!isAsked(game), isAsked(game)];
    showInTitle({ elsewhere: text });
  }

  #beginCall(place, game) {
    const dismiss = () => {
      dismissed.add(this.#calledTo.id);
      this.#endCall();
    };
    const decline = () =>
      this.#client.call("NextGame", { gameId: place.gameId, withdraw: true }, place.token).then(
        () => this.#endCall(),
        () => {},
      );
    this.#strip.replaceChildren(
      html("p", {}, html("b"), " ", html("span", {}, words.alerts.atTable(rivalNames(game)))),
      html("a", { class: "button", href: addressOf(place) }, words.alerts.toTable),
      busyButton(words.result.decline, decline, "plain"),
      Object.assign(button("×", dismiss, "plain cross"), { ariaLabel: words.dismiss }),
    );
  }

  #endCall() {
    this.#calledTo = undefined;
    this.#strip.replaceChildren();
    showInTitle({ elsewhere: "" });
  }
}
