// Calls that outlast a lost connection or a restart of the server.

import { call, Refusal, stream } from "./connect.js";

const POLL_MS = 3000;
const LONGEST_WAIT_MS = 30_000;

/** A random UUID. `crypto.randomUUID` is missing on plain http. */
export function newSecret() {
  const digit = () => crypto.getRandomValues(new Uint8Array(1))[0] % 16;
  return "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx".replace(/[xy]/g, (mark) =>
    (mark === "x" ? digit() : 8 + (digit() % 4)).toString(16),
  );
}

export class Client {
  #signal;
  #onReachable;
  #failures = 0;
  #connection;

  /** Once `signal` aborts, every method throws its reason. */
  constructor(signal, onReachable) {
    this.#signal = signal;
    this.#onReachable = onReachable;
  }

  /** Sends the same request until it is answered, which the contract makes safe. */
  async call(method, request, token) {
    for (;;) {
      try {
        const response = await call(method, request, token);
        this.#reached();
        return response;
      } catch (error) {
        await this.#waitToRetry(error);
      }
    }
  }

  /** The table's current game, whichever of its games a link named. */
  async latestGame({ tableId, gameId, token }) {
    const { game } = await this.call("GetTable", { tableId: tableId ?? gameId }, token);
    if (!game) throw new Refusal("seriesOver", "the table's latest game was deleted");
    return game;
  }

  /** Whether the token is good at the place's table. */
  async accepts({ tableId, gameId }, token) {
    try {
      await this.call("GetTable", { tableId: tableId ?? gameId }, token);
      return true;
    } catch (error) {
      if (error.reason === "BAD_TOKEN") return false;
      throw error;
    }
  }

  /**
   * Gives `{ events, game }` for all that happens at a table, from the start of that game on.
   * It throws BAD_CURSOR if the server has lost events that it gave, as after a restored backup.
   */
  async *follow(gameId, token) {
    const request = { gameId, followTable: true };
    for (;;) {
      try {
        for await (const { events = [], game, cursor } of this.#updates(request, token)) {
          this.#reached();
          if (!game) continue;
          request.afterCursor = cursor;
          yield { events, game };
        }
      } catch (error) {
        // The limit on streams passes, and says nothing of this game.
        await this.#waitToRetry(error, ["TRY_AGAIN", "LIMIT_REACHED"]);
      }
    }
  }

  /** Opens the stream anew, for when it is known to be behind. */
  reconnect() {
    this.#connection?.abort();
  }

  pause(ms = POLL_MS) {
    return pause(ms, this.#signal);
  }

  // A browser has six connections to a host for all its tabs, so a hidden tab only looks in.
  async *#updates(request, token) {
    const outdated = (this.#connection = new AbortController());
    const end = () => outdated.abort();
    document.addEventListener("visibilitychange", end, { signal: outdated.signal });
    this.#signal.addEventListener("abort", end, { signal: outdated.signal });
    try {
      // A page that is being left is hidden too, and a stream opened then would outlive it.
      if (document.hidden && request.afterCursor) await pause(POLL_MS, outdated.signal);
      // Nobody is looking at a hidden tab, so it must not count as its player being there.
      const asked = { ...request, watchOnly: document.hidden };
      for await (const update of stream("StreamEvents", asked, token, outdated.signal)) {
        yield update;
        if (document.hidden && update.game && !update.game.nextGameId) return;
      }
      await pause(POLL_MS, outdated.signal);
    } catch (error) {
      if (!outdated.signal.aborted) throw error;
    } finally {
      end();
    }
    this.#signal.throwIfAborted();
  }

  #reached() {
    this.#signal.throwIfAborted();
    this.#failures = 0;
    this.#onReachable(true);
  }

  async #waitToRetry(error, passingReasons = ["TRY_AGAIN"]) {
    this.#signal.throwIfAborted();
    if (!passingReasons.includes(error.reason)) {
      this.#reached();
      throw error;
    }
    this.#onReachable(false);
    const longest = Math.min(3000, 250 * 2 ** this.#failures++);
    const asked = Math.min(LONGEST_WAIT_MS, error.retryAfterMs ?? 0);
    await this.pause(Math.max(asked, longest * (0.5 + Math.random() / 2)));
  }
}

function pause(ms, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const stop = () => reject(signal.reason);
    signal.addEventListener("abort", stop);
    setTimeout(() => resolve(signal.removeEventListener("abort", stop)), ms);
  });
}
