// A table's current game as this browser knows it, and the calls that it can make on it.

import { noteTable } from "../places.js";

/** Fires "change" whenever `game` is new. */
export class Session extends EventTarget {
  events = [];

  constructor(screen, place, game) {
    super();
    Object.assign(this, { screen, place, game });
  }

  get isHost() {
    return Boolean(this.place.hostToken);
  }

  update(game, events = []) {
    this.events = [...(game.gameId === this.game.gameId ? this.events : []), ...events];
    this.game = game;
    noteTable(this.place, game, { usedAt: Date.now() });
    this.dispatchEvent(new Event("change"));
  }

  call(method, fields, token = this.place.token) {
    return this.screen.client.call(method, { gameId: this.game.gameId, ...fields }, token);
  }

  async callAsHost(method, fields) {
    try {
      return await this.call(method, fields, this.place.hostToken);
    } catch (error) {
      // Opened again, the table drops the controls and says why.
      if (error.reason === "BAD_TOKEN") this.screen.goTo(this.place);
      throw error;
    }
  }
}

/** Who has the seat from now on. A game that has begun keeps its own names. */
export const occupantOf = ({ player = {}, nextPlayer }) => nextPlayer ?? player;

export const isPerson = ({ bot, open } = {}) => !bot && !open;

/** The seat that is the viewer's now, or will be in the next game. */
export const ownSeat = (game) => game.viewerSeat ?? game.nextViewerSeat;

export const hasFriends = ({ seats }) => seats.filter((seat) => !occupantOf(seat).bot).length > 1;
