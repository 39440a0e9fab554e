// The host's tokens, which several devices may hold, and which any of those may replace.

import { newSecret } from "../api/client.js";
import { neighboursOf, placeFor, updatePlace } from "../places.js";
import { occupantOf } from "./session.js";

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

/** Takes the controls from every other device. */
export function replaceHostToken(client, place) {
  // Saved first: if the reply were lost, even to a reload, nobody would be the host any more.
  updatePlace(place, { hostSecret: place.hostSecret ?? newSecret() });
  return finishReplacingHostToken(client, place);
}

export async function finishReplacingHostToken(client, place) {
  const { gameId, hostToken, hostSecret } = place;
  if (!hostSecret) return;
  const request = { gameId, role: "ROLE_HOST", idempotencySecret: hostSecret };
  try {
    const { token } = await client.call("ReplaceToken", request, hostToken);
    updateHosts(place, ({ role }) => ({ hostToken: token, ...(role === "host" && { token }) }));
  } catch (error) {
    // With these, asking again is in vain.
    if (error.reason !== "BAD_TOKEN" && error.reason !== "GAME_NOT_FOUND") throw error;
  }
  updatePlace(place, { hostSecret: null });
}

/** Gives the new token. */
export async function replaceSeatToken(client, { gameId, hostToken }, seat) {
  const request = { gameId, seat, idempotencySecret: newSecret() };
  return (await client.call("ReplaceToken", request, hostToken)).token;
}

/** Gives the invitation, if `player` is open. */
export async function changeSeat(client, place, seat, player) {
  const request = { tableId: place.tableId, seat, player, idempotencySecret: newSecret() };
  const { game, invitation = "" } = await client.call("ChangeSeat", request, place.hostToken);
  updateHosts(place, ({ invitations }) => ({
    invitations: game.seats.map((_, each) => (each === seat ? invitation : invitations?.[each])),
  }));
  return invitation;
}
