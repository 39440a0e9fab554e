// Calls that outlast a lost connection or a restart of the server.

import { call, stream } from "./connect.js";

const POLL_MS = 3000;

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

  /** Gives `{ events, game }` for all that happens after `afterSequence`, up to the game's end. */
  async *follow(gameId, token, afterSequence) {
    for (;;) {
      try {
        for await (const { events = [], game } of this.#updates({ gameId, afterSequence }, token)) {
          this.#reached();
          if (!game) continue;
          afterSequence = game.sequence;
          yield { events, game };
          if (game.result) return;
        }
      } catch (error) {
        await this.#waitToRetry(error);
      }
    }
  }

  /** No event announces the next game, so this asks. */
  async waitForNextGame(gameId, token) {
    for (;;) {
      await pause(POLL_MS, this.#signal);
      const { game } = await this.call("GetGame", { gameId }, token);
      if (game.nextGameId) return game.nextGameId;
    }
  }

  // A browser has six connections to a host for all its tabs, so a hidden tab polls and holds none.
  async *#updates(request, token) {
    const outdated = new AbortController();
    const end = () => outdated.abort();
    document.addEventListener("visibilitychange", end, { signal: outdated.signal });
    this.#signal.addEventListener("abort", end, { signal: outdated.signal });
    try {
      if (document.hidden) {
        yield await call("GetGame", request, token);
        await pause(POLL_MS, outdated.signal);
      } else {
        yield* stream("StreamEvents", request, token, outdated.signal);
      }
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

  async #waitToRetry(error) {
    this.#signal.throwIfAborted();
    if (error.reason !== "TRY_AGAIN") {
      this.#reached();
      throw error;
    }
    this.#onReachable(false);
    const longest = Math.min(3000, 250 * 2 ** this.#failures++);
    await pause(longest * (0.5 + Math.random() / 2), this.#signal);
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
