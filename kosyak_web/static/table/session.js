// A table's current game as this browser knows it, and the calls that it can make on it.

import { noteTable } from "../places.js";

const SLOW_MS = 1000;

/** Fires "change" whenever `game` is new, and "slow" whenever `slowCalls` is. */
export class Session extends EventTarget {
  events = [];
  /** The calls that the server has left unanswered for a while, each as `{ method }`. */
  slowCalls = new Set();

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

  async call(method, fields, token = this.place.token) {
    const call = { method };
    const tell = () => this.dispatchEvent(new Event("slow"));
    const timer = setTimeout(() => this.slowCalls.add(call) && tell(), SLOW_MS);
    try {
      return await this.screen.client.call(method, { gameId: this.game.gameId, ...fields }, token);
    } finally {
      clearTimeout(timer);
      if (this.slowCalls.delete(call)) tell();
    }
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

export const OUTLIVES_HOST = "NEXT_GAME_POLICY_CONNECTED_SEATS";

export const mayResume = (game, isHost) =>
  game.clockStopped &&
  (isHost || (game.nextGamePolicy === OUTLIVES_HOST && ownSeat(game) !== undefined));

export const hasFriends = ({ seats }) => seats.filter((seat) => !occupantOf(seat).bot).length > 1;
