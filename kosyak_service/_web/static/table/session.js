// One game as this browser knows it, and the calls that it can make on it.

import { newSecret } from "../api/client.js";
import { listBots } from "../bots.js";
import { noteTable, updatePlace } from "../places.js";

/** Fires "change" whenever `game` is new. */
export class Session extends EventTarget {
  events = [];
  /** Resolves once the result is on the screen. */
  resultShown = new Promise((resolve) => (this.onResultShown = resolve));
  #client;

  constructor(client, place, game) {
    super();
    this.#client = client;
    Object.assign(this, { place, game });
  }

  get isHost() {
    return Boolean(this.place.hostToken);
  }

  get mayDeal() {
    const isForSeats = this.game.nextGamePolicy !== "NEXT_GAME_POLICY_HOST_ONLY";
    return this.isHost || (this.place.role === "seat" && isForSeats);
  }

  /** The seat that is the viewer's now, or will be in the next game. */
  get ownSeat() {
    return this.game.viewerSeat ?? this.game.nextViewerSeat;
  }

  update(game, events = []) {
    this.game = game;
    this.events.push(...events);
    noteTable(this.place, game, { usedAt: Date.now() });
    this.dispatchEvent(new Event("change"));
  }

  call(method, fields, token = this.place.token) {
    return this.#client.call(method, { gameId: this.game.gameId, ...fields }, token);
  }

  callAsHost(method, fields) {
    return this.call(method, fields, this.place.hostToken);
  }

  listBots() {
    return listBots(this.#client);
  }

  /** Gives the seat's new token. */
  async replaceToken(seat) {
    const request = { seat, idempotencySecret: newSecret() };
    return (await this.callAsHost("ReplaceToken", request)).seatToken;
  }

  /** Gives the invitation, if `player` is open. */
  async changeSeat(seat, player) {
    const { tableId, hostToken, invitations = [] } = this.place;
    const request = { tableId, seat, player, idempotencySecret: newSecret() };
    const { game, invitation = "" } = await this.#client.call("ChangeSeat", request, hostToken);
    const all = this.game.seats.map((_, each) => (each === seat ? invitation : invitations[each]));
    updatePlace(this.place, { invitations: all });
    if (this.game.result && game?.gameId === this.game.gameId)
      this.update({ ...this.game, seats: game.seats });
    // The end of a game closes every dialog, so the one with the invitation must come after it.
    if (game?.result && game.gameId === this.game.gameId) await this.resultShown;
    return invitation;
  }
}

/** Who has the seat from now on. A game that has begun keeps its own names. */
export const occupantOf = ({ player = {}, nextPlayer }) => nextPlayer ?? player;
