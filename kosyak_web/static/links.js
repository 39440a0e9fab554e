// Addresses. A token is written only in the fragment, which no browser sends to a server.

export const HOME = "#";
export const REVIEW = "#review";

const LINK = /#(seat|invitation|spectator|host)\/([\w-]+)\/(.+)/;
const TOKEN = /^kt_[\w-]{32}/;
const START_OF_TOKEN = /^(kt?($|\W)|kt_)/;

/** `role` is "seat", "invitation", "spectator" or "host". */
export const linkFor = (role, gameId, ...tokens) =>
  `${location.origin}${location.pathname}#${[role, gameId, ...tokens].filter(Boolean).join("/")}`;

/** Gives another browser all that this one can do at the table. */
export function linkTo({ role, gameId, token, hostToken, spectatorToken }) {
  const hosts = hostToken ? [hostToken, spectatorToken] : [];
  return linkFor(role, gameId, role !== "host" && token, ...hosts);
}

/** Holds no token: it means something in this browser alone. */
export const addressOf = (place) => `#table/${place.id}`;

export function showInAddressBar(address) {
  history.replaceState(null, "", new URL(address, location.origin + location.pathname));
}

/**
 * Gives `{ link }`, `{ placeId }`, `{ problem }`, or `{}` for the front page. It forgives what
 * messengers and mail do to a link: they escape its `#`, and add punctuation or a query to its end.
 */
export function parseAddress({ search, hash }) {
  const unescaped = (text) => text.replaceAll("%23", "#").replace(/%2F/gi, "/");
  const [, role, gameId, rest] = LINK.exec(unescaped(search + hash)) ?? [];
  if (role) return parseTokens(role, gameId, rest);
  const placeId = /^#table\/(\w+)/.exec(hash)?.[1];
  if (placeId) return { placeId };
  return /^#\w/.test(hash) ? { problem: "badLink" } : {};
}

function parseTokens(role, gameId, text) {
  const pieces = text.split("/");
  const isCutOff = (piece) => START_OF_TOKEN.test(piece) && !TOKEN.test(piece);
  if (pieces.some(isCutOff) || !/\w/.test(pieces[0])) return { problem: "badLink" };
  // What does not look like a token is for the server to judge.
  const [token = text, ...more] = pieces.map((piece) => TOKEN.exec(piece)?.[0]);
  const [hostToken, spectatorToken] = role === "host" ? [token, ...more] : more;
  return { link: { role, gameId, token, ...(hostToken && { hostToken, spectatorToken }) } };
}
