// Who sits where, and the links to send.

import { closingButton, openDialog, whileOpen, withdrawDialogs } from "../dialog.js";
import { button, html, setText } from "../dom.js";
import { words } from "../language/index.js";
import { nameOfOccupant } from "../language/names.js";
import { HOME, linkFor } from "../links.js";
import { dropDeadInvitations, signOutElsewhere } from "./controls.js";
import { confirm } from "./dialogs.js";
import { openSeat } from "./seat-choices.js";
import { isPerson, occupantOf } from "./session.js";
import { linkRow, localOnlyNote, openLink } from "./sharing.js";

export const hasOpenSeat = (game) => game.seats.some((seat) => occupantOf(seat).open);

/** It follows the seats while it is open, and closes when the last guest has come. */
export function openPlayers(session) {
  const { place } = session;
  const text = words.players;
  const list = html("ul", { class: "players" });
  let shown;
  function showSeats() {
    const { game } = session;
    const lineUp = JSON.stringify([game.seats.map(occupantOf), place.invitations]);
    // Rows are kept while they can be, since one may hold the focus or be under a finger.
    if (lineUp !== shown)
      list.replaceChildren(...game.seats.map((_, seat) => seatRow(session, seat)));
    shown = lineUp;
    game.seats.forEach((seat, index) => {
      const state = list.children[index].querySelector(".state");
      if (state) setText(state, stateOf(seat));
    });
  }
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
      ? [
          closingButton(text.shareControls, () => shareControls(place)),
          closingButton(text.signOut, () => askToSignOut(session)),
        ]
      : html("p", {}, text.onlyHost, !session.game.turnTimeout && startAnother()),
  ]);

  // Another of the host's devices may have made new ones.
  const checkInvitations = () => dropDeadInvitations(session).then(showSeats, () => {});
  let wasWaiting = hasOpenSeat(session.game);
  const onChange = () => {
    if (wasWaiting && !hasOpenSeat(session.game))
      withdrawDialogs(document.querySelectorAll("dialog"));
    wasWaiting = hasOpenSeat(session.game);
    showSeats();
    checkInvitations();
  };
  session.addEventListener("change", onChange, whileOpen(dialog));
  addEventListener("focus", checkInvitations, whileOpen(dialog));
  checkInvitations();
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
  return html("li", {}, html("span", {}, name, html("span", { class: "note state" })), change);
}

function stateOf(seat) {
  const text = words.table;
  const occupant = occupantOf(seat);
  const states = [
    occupant.host && text.host,
    occupant.open && text.open,
    isPerson(occupant) && (seat.connected ? text.online : text.away),
    seat.nextPlayer && !occupant.open && words.players.playsNext,
  ];
  return states.map((state) => (state ? ` · ${state}` : "")).join("");
}

const qrButton = (title, link, effect) =>
  Object.assign(
    button("QR", () => openLink(title, link, [effect])),
    { ariaLabel: words.share.qr },
  );

const startAnother = () => [` ${words.players.noHost} `, html("a", { href: HOME }, words.newTable)];

function askToSignOut(session) {
  const text = words.players;
  confirm(text.signOut, text.signOutEffect, text.signOutNow, () => signOutElsewhere(session));
}

function shareControls({ gameId, hostToken, spectatorToken }) {
  const link = linkFor("host", gameId, hostToken, spectatorToken);
  openLink(words.players.shareControls, link, [words.players.controlsEffect]);
}
