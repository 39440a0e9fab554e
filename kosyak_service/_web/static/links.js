// Addresses. A token only ever travels in the fragment, which no browser sends to a server.

export const HOME = "#";

/** `role` is "seat", "invitation" or "spectator". */
export const linkFor = (role, gameId, token) =>
  new URL(`#${role}/${gameId}/${token}`, location).href;

/** Holds no token: it means something in this browser alone. */
export const addressOf = (place) => `#table/${place.id}`;

export function parseFragment(fragment) {
  const link = /^#(seat|invitation|spectator)\/([!-.0-~]+)\/([!-~]+)$/.exec(fragment);
  if (link) return { role: link[1], gameId: link[2], token: link[3] };
  return { placeId: /^#table\/(\w+)$/.exec(fragment)?.[1] };
}
