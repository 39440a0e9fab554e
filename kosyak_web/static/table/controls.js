// The host's tokens, which several devices may hold, and which any of those may replace.

import { newSecret } from "../api/client.js";
import { Refusal } from "../api/connect.js";
import { sha256 } from "../api/sha256.js";
import { neighboursOf, placeFor, updatePlace } from "../places.js";
import { occupantOf, ownSeat } from "./session.js";

// Null, because a field that is missing would be filled in again from another tab's copy.
const NO_CONTROLS = { hostToken: null, spectatorToken: null, invitations: null };

const withNeighbours = (place) => [updatePlace(place), ...neighboursOf(place)];

function updateHosts(place, changesFor) {
  for (const each of withNeighbours(place)) if (each.hostToken) updatePlace(each, changesFor(each));
}

export async function dropReplacedControls(client, place) {
  const tokens = new Set(withNeighbours(place).map(({ hostToken }) => hostToken));
  for (const token of tokens)
    if (token && token !== place.token && !(await client.accepts(place, token)))
      updateHosts(place, ({ hostToken }) => hostToken === token && NO_CONTROLS);
}

export async function dropDeadInvitations({ screen, place, game }) {
  const dead = [];
  for (const [seat, token] of (updatePlace(place).invitations ?? []).entries()) {
    const isOffered = token && occupantOf(game.seats[seat]).open;
    if (isOffered && !(await screen.client.accepts(place, token))) dead.push(token);
  }
  if (!dead.length) return;
  updateHosts(place, ({ invitations }) => ({
    invitations: invitations?.map((token) => (dead.includes(token) ? "" : token)),
  }));
}

/** A seat gains the host's controls that this browser has. Gives the seat, if `place` is not it. */
export function joinRoles(place) {
  const all = withNeighbours(place);
  const host = all.find(({ hostToken }) => hostToken);
  const seat = all.find(({ role, isRevoked }) => role === "seat" && !isRevoked);
  if (!host || !seat || place.role === "spectator") return undefined;
  const { hostToken, spectatorToken, invitations = seat.invitations } = host;
  updatePlace(seat, { hostToken, spectatorToken, invitations });
  if (seat === place) return undefined;
  updatePlace(place, { isDismissed: true });
  return seat;
}

/** A host whose own seat was given away goes on as the host alone. */
export async function withoutSeat(client, place) {
  const { gameId, tableId } = await client.latestGame({ ...place, token: place.hostToken });
  const changes = { isRevoked: true, isDismissed: true };
  const { hostToken, spectatorToken, invitations } = updatePlace(place, changes);
  const controls = { hostToken, spectatorToken, invitations };
  return placeFor({ role: "host", gameId, tableId, token: hostToken, ...controls });
}

/** Takes the controls, the spectators' link and the unused invitations from every other device. */
export function replaceControls(client, place) {
  planReplacement(place);
  return finishReplacement(client, place);
}

/** The same, and this player's own seat too. The table does it when it is opened again. */
export function signOutElsewhere({ screen, place, game }) {
  planReplacement(place, { seat: ownSeat(game) });
  screen.goTo(place);
}

// Saved first: if a reply were lost, even to a reload, nobody would be the host any more.
const planReplacement = (place, signOut = null) =>
  updatePlace(place, { hostSecret: place.hostSecret ?? newSecret(), signOut });

/** The place at this table, if any, for which this browser has begun to replace the tokens. */
export const beingReplaced = (place) => withNeighbours(place).find(({ hostSecret }) => hostSecret);

/** Every request follows from the saved secret, so this can start again at any point. */
export async function finishReplacement(client, place) {
  const { gameId, tableId, token, hostSecret, signOut } = place;
  const controls = { hostToken: place.hostToken };
  const secretFor = (purpose) => sha256(hostSecret + purpose);
  const replace = async (whose, idempotencySecret) => {
    const request = { gameId, ...whose, idempotencySecret };
    return (await client.call("ReplaceToken", request, controls.hostToken)).token;
  };
  let seatToken, refusal;
  try {
    controls.hostToken = await replace({ role: "ROLE_HOST" }, hostSecret);
    controls.spectatorToken = await replace({ role: "ROLE_SPECTATOR" }, secretFor("spectator"));
    const { seats } = await client.latestGame({ gameId, tableId, token: controls.hostToken });
    for (const [seat, player] of seats.map(occupantOf).entries())
      if (player.open)
        await changeSeat(client, { ...place, ...controls }, seat, player, secretFor(seat));
    if (signOut?.seat !== undefined) seatToken = await replace(signOut, secretFor("own seat"));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    refusal = error;
  }
  const newTokensOf = (each) => ({
    ...(each.hostToken && controls),
    ...(each.role === "host" && { token: controls.hostToken }),
    ...(seatToken && each.token === token && { token: seatToken }),
  });
  for (const each of neighboursOf(place)) updatePlace(each, newTokensOf(each));
  updatePlace(place, { ...controls, ...newTokensOf(place), hostSecret: null, signOut: null });
  if (refusal) throw refusal;
}

/** Gives the new token. */
export async function replaceSeatToken(client, { gameId, hostToken }, seat) {
  const request = { gameId, seat, idempotencySecret: newSecret() };
  return (await client.call("ReplaceToken", request, hostToken)).token;
}

/** Gives the invitation, if `player` is open. */
export async function changeSeat(client, place, seat, player, idempotencySecret = newSecret()) {
  const request = { tableId: place.tableId, seat, player, idempotencySecret };
  const { game, invitation = "" } = await client.call("ChangeSeat", request, place.hostToken);
  updateHosts(place, ({ invitations }) => ({
    invitations: game.seats.map((_, each) => (each === seat ? invitation : invitations?.[each])),
  }));
  return invitation;
}
