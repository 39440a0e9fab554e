// What this browser remembers. Where storage is blocked or full, that lasts until a reload.

import { sha256 } from "./api/sha256.js";

const PREFIX = "kosyak/";
const KEEP_MS = 90 * 24 * 3600 * 1000;
const unsaved = new Map();

export function load(key) {
  return unsaved.get(key) ?? attempt(() => JSON.parse(localStorage.getItem(PREFIX + key)));
}

export function save(key, value) {
  try {
    localStorage.setItem(PREFIX + key, JSON.stringify(value));
    unsaved.delete(key);
  } catch {
    unsaved.set(key, value);
  }
}

// A place is one role at one table: `{ id, role, gameId, token }` and what the screens add to it.

/** The same link always gives the same place, so an invitation leads back to the seat it became. */
export function placeFor(role, gameId, token) {
  const id = sha256(token).slice(0, 12);
  const place = loadPlace(id) ?? { id, role, token };
  return updatePlace(place, place.role === role && { gameId });
}

export const loadPlace = (id) => load(`place/${id}`);

export function updatePlace(place, changes) {
  Object.assign(place, changes, { usedAt: Date.now() });
  save(`place/${place.id}`, place);
  return place;
}

export function forgetPlace({ id }) {
  unsaved.delete(`place/${id}`);
  attempt(() => localStorage.removeItem(`${PREFIX}place/${id}`));
}

/** The latest first. Those long unused are forgotten. */
export function places() {
  const all = (attempt(() => Object.keys(localStorage)) ?? [])
    .filter((key) => key.startsWith(`${PREFIX}place/`))
    .map((key) => load(key.slice(PREFIX.length)))
    .filter(Boolean);
  const isFresh = (place) => Date.now() - place.usedAt < KEEP_MS;
  all.filter((place) => !isFresh(place)).forEach(forgetPlace);
  return all.filter(isFresh).sort((a, b) => b.usedAt - a.usedAt);
}

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}
