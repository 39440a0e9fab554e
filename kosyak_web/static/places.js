// The tables that this browser knows. A place is one role at one table:
//
//   id, role, gameId, token     from its link; an invitation becomes a seat
//   tableId, summary            the table as last seen
//   hostToken, spectatorToken   only for a host, and `invitations`, one a seat
//   acceptance                  the request that takes an open seat, saved before it is sent
//   hostSecret, signOut         the same for replacing the host's tokens, and perhaps the seat's
//   firstSeen                   what the shuffle check compares with
//   usedAt, isDismissed, isWarned, isRevoked
//
// Places are stored, so a field may be added but never renamed. Those that version 0.1 saved have
// no `tableId` or `hostToken`, and have `others`, a list of names, in place of `summary`.

import { sha256 } from "./api/sha256.js";
import { keys, load, remove, save, survivesReload } from "./storage.js";

const KEEP_MS = 90 * 24 * 3600 * 1000;
const IN_APP_BROWSER = /; wv\)|Telegram|FBAN|FBAV|Instagram|MicroMessenger/;
const idOf = (token) => sha256(token).slice(0, 12);
const keyOf = (id) => `place/${id}`;
// Every tab rewrites a place at each move, from a copy that may be a moment old. So what must not
// be lost is stored apart as well, under keys that are written only when it changes.
const APART = Object.entries({
  tokens: ["role", "token", "hostToken", "spectatorToken", "hostSecret", "signOut"],
  invitations: ["invitations"],
});
const keysOf = (id) => [keyOf(id), ...APART.map(([name]) => `${name}/${id}`)];

/** The same link always gives the same place, so an invitation leads back to the seat it became. */
export function placeFor({ role, token, ...more }) {
  return updatePlace({ id: idOf(token), role, token }, more);
}

/**
 * Stores only the tokens that the server accepts, so that a damaged link spoils nothing.
 * Gives the `place`, and whether the link `isWhole`.
 */
export async function placeOfLink(client, { hostToken, spectatorToken, ...link }) {
  let known = loadPlace(idOf(link.token));
  if (!known?.acceptance && !(known && hasOpened(known))) known = await client.latestGame(link);
  const good = { ...link, gameId: known.gameId, ...(known.tableId && { tableId: known.tableId }) };
  let isWhole = true;
  for (const [name, token] of Object.entries({ hostToken, spectatorToken })) {
    if (!token || token === known[name]) continue;
    if (await client.accepts(known, token)) good[name] = token;
    else isWhole = false;
  }
  return { place: placeFor(good), isWhole };
}

export const loadPlace = (id) => load(keyOf(id)) && Object.assign({}, ...keysOf(id).map(load));

/** Starts from what is stored, which another tab may have changed. */
export function updatePlace(place, changes = {}) {
  Object.assign(place, { usedAt: Date.now() }, loadPlace(place.id), changes);
  for (const [name, fields] of APART)
    if (fields.some((field) => changes[field] !== undefined))
      save(`${name}/${place.id}`, Object.fromEntries(fields.map((field) => [field, place[field]])));
  save(keyOf(place.id), place);
  return place;
}

/** Keeps what the front page shows of a table. */
export function noteTable(place, game, changes) {
  const { gameId, tableId, number, seats, viewerSeat, nextViewerSeat, seatToMove, result } = game;
  const summary = {
    number,
    seats,
    viewerSeat,
    nextViewerSeat,
    seatToMove,
    isOver: Boolean(result),
  };
  return updatePlace(place, { gameId, tableId, summary, ...changes });
}

/** The latest first. Those long unused are forgotten. */
export function places() {
  const all = keys()
    .filter((key) => key.startsWith(keyOf("")))
    .map((key) => loadPlace(key.slice(keyOf("").length)))
    .filter((place) => place?.id);
  const isFresh = (place) => Date.now() - place.usedAt < KEEP_MS;
  all.filter((place) => !isFresh(place)).forEach(({ id }) => keysOf(id).forEach(remove));
  return all.filter(isFresh).sort((a, b) => b.usedAt - a.usedAt);
}

/** For the front page. Of a seat's two places, before and after a new link, it has the later. */
export function listedPlaces() {
  const chair = ({ id, tableId, summary }) =>
    tableId ? `${tableId}/${summary.viewerSeat ?? summary.nextViewerSeat}` : id;
  const all = places().filter(hasOpened);
  return all.filter(
    (place) => !place.isDismissed && place === all.find((other) => chair(other) === chair(place)),
  );
}

/** This browser's other places at the same table. */
export const neighboursOf = ({ id, tableId }) =>
  places().filter((other) => other.id !== id && tableId && other.tableId === tableId);

/** This browser's seat at the table of that game, if it has one that still works. */
export async function seatAt(client, gameId) {
  // A game's id begins with its table's.
  const seats = places().filter(
    ({ role, tableId }) => role === "seat" && gameId.startsWith(tableId),
  );
  for (const seat of seats) if (await client.accepts(seat, seat.token)) return seat;
}

export const hasOpened = (place) => Boolean(place.summary ?? place.others);

/** Why this browser may lose the place: "blocked", "inApp", "safari", or nothing. */
export function riskTo(place) {
  if (!survivesReload(keyOf(place.id))) return "blocked";
  if (IN_APP_BROWSER.test(navigator.userAgent)) return "inApp";
  // Every browser on an iPhone has Safari's engine, and its limit of seven days.
  return navigator.vendor?.startsWith("Apple") ? "safari" : undefined;
}
