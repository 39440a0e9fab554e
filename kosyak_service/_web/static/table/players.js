// Who sits where, the links to send, and what the host can do about a seat.

import { builtInBots, offerBots } from "../bots.js";
import { closingButton, openDialog, withdrawDialogs } from "../dialog.js";
import { button, html } from "../dom.js";
import { words } from "../language/index.js";
import { nameInSentence, newcomerName } from "../language/names.js";
import { HOME, linkFor } from "../links.js";
import { describeProblem } from "../screens/problem.js";
import { occupantOf } from "./session.js";
import { linkRow, localOnlyNote, openLink } from "./sharing.js";

export const hasOpenSeat = (game) => game.seats.some((seat) => occupantOf(seat).open);

/** It follows the seats while it is open, and closes when the last guest has come. */
export function openPlayers(session) {
  const { place } = session;
  const text = words.players;
  const list = html("ul", { class: "players" });
  const showSeats = () =>
    list.replaceChildren(...session.game.seats.map((_, seat) => seatRow(session, seat)));
  const lineUp = () => JSON.stringify(session.game.seats.map(occupantOf));
  showSeats();

  const spectators =
    place.spectatorToken && linkFor("spectator", place.gameId, place.spectatorToken);
  const dialog = openDialog(text.title, [
    list,
    spectators &&
      linkRow(
        text.spectators,
        spectators,
        qrButton(text.spectators, spectators, text.spectatorsEffect),
      ),
    spectators && localOnlyNote(),
    session.isHost
      ? closingButton(text.shareControls, () => shareControls(place))
      : html("p", {}, text.onlyHost, " ", html("a", { href: HOME }, words.newTable)),
  ]);

  let [shown, wasWaiting] = [lineUp(), hasOpenSeat(session.game)];
  const onChange = () => {
    if (!dialog.open) return session.removeEventListener("change", onChange);
    if (shown === lineUp()) return;
    if (wasWaiting && !hasOpenSeat(session.game)) withdrawDialogs();
    else showSeats();
    [shown, wasWaiting] = [lineUp(), hasOpenSeat(session.game)];
  };
  session.addEventListener("change", onChange);
}

/** Each choice says what it does, so none asks again. */
export function openSeat(session, seat) {
  const text = words.players;
  const { game } = session;
  const { open, bot } = occupantOf(game.seats[seat]);
  const name = nameOfOccupant(game, seat);
  const isTaken = !open && !bot;
  const isPlaying = !game.result && !game.seats[seat].resigned && !game.seats[seat].nextPlayer;

  async function sendNewLink() {
    const link = linkFor("seat", game.gameId, await session.replaceToken(seat));
    openLink(text.linkFor(name), link, [text.linkEffect]);
  }
  async function invite() {
    const link = linkFor("invitation", game.gameId, await session.changeSeat(seat, { open: true }));
    openLink(text.invitation(words.player(seat + 1)), link, [text.invitationEffect]);
  }
  const choice = (label, effect, action, option) =>
    html(
      "div",
      { class: "choice" },
      closingButton(label, () => action().catch(showRefusal)),
      option,
      html("p", { class: "note" }, effect),
    );

  const bots = html("select", { "aria-label": text.whichBot });
  offerBots(bots, builtInBots());
  session.listBots().then((names) => names && offerBots(bots, names));

  const when =
    !open && isPlaying ? text.whenTaken : open && isPlaying ? text.atOnce : text.fromNextGame;
  openDialog(
    seat === session.ownSeat ? text.ownSeat : text.seatOf(name),
    [
      isTaken && seat !== session.ownSeat && choice(text.newLink, text.newLinkEffect, sendNewLink),
      !bot && choice(text.seatBot, when, () => session.changeSeat(seat, { bot: bots.value }), bots),
      choice(
        open ? text.inviteAgain : text.inviteAnother,
        open ? text.inviteAgainEffect : when,
        invite,
      ),
      html("p", { class: "note" }, text.everyoneSees),
    ],
    [[words.cancel]],
  );
}

function seatRow(session, seat) {
  const text = words.players;
  const { game, place } = session;
  const name = nameOfOccupant(game, seat);
  const { open } = occupantOf(game.seats[seat]);
  const change =
    session.isHost &&
    Object.assign(
      closingButton(text.change, () => openSeat(session, seat)),
      { ariaLabel: `${text.change}: ${name}` },
    );
  const invitation = open && place.invitations?.[seat];
  if (invitation) {
    const link = linkFor("invitation", game.gameId, invitation);
    const label = text.invitation(name);
    return html(
      "li",
      {},
      linkRow(label, link, qrButton(label, link, text.invitationEffect), change),
    );
  }
  const state = open ? words.table.open : game.seats[seat].nextPlayer && text.playsNext;
  const who = html("span", {}, name, state && html("span", { class: "note" }, ` · ${state}`));
  return html("li", {}, who, change);
}

const nameOfOccupant = (game, seat) =>
  game.seats[seat].nextPlayer ? newcomerName(game, seat) : nameInSentence(game, seat);

const qrButton = (title, link, effect) =>
  Object.assign(
    button("QR", () => openLink(title, link, [effect])),
    { ariaLabel: words.share.qr },
  );

function shareControls({ gameId, hostToken, spectatorToken }) {
  const link = linkFor("host", gameId, hostToken, spectatorToken);
  openLink(words.players.shareControls, link, [words.players.controlsEffect]);
}

function showRefusal(error) {
  if (error.name === "AbortError") return;
  const problem = html("p", { role: "alert" }, describeProblem(error));
  openDialog(words.players.failed, problem).classList.add("narrow");
}
