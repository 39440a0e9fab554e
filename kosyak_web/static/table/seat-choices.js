// What the host can do about one seat.

import { Client } from "../api/client.js";
import { builtInBots, listBots, offerBots } from "../bots.js";
import { keepOpen, openDialog, withdrawDialogs } from "../dialog.js";
import { button, checkbox, html, setText, whileBusy } from "../dom.js";
import { words } from "../language/index.js";
import { nameOfOccupant } from "../language/names.js";
import { linkFor, linkTo } from "../links.js";
import { describeProblem } from "../screens/problem.js";
import { changeSeat, replaceControls, replaceSeatToken, signOutElsewhere } from "./controls.js";
import { isPerson, occupantOf, ownSeat } from "./session.js";
import { openLink } from "./sharing.js";

/** Each choice says what it does, so none asks again. It stays open until the server answers. */
export function openSeat(session, seat) {
  const text = words.players;
  const { game, place, screen } = session;
  const occupant = occupantOf(game.seats[seat]);
  const name = nameOfOccupant(game, seat);
  const isOwn = seat === ownSeat(game);
  const effect = effectOfChange(game, seat);
  const progress = html("p", { class: "problem", role: "alert" });
  // A client of its own, because a choice may end the screen that it was made on.
  const closed = new AbortController();
  const client = new Client(closed.signal, (isReachable) =>
    setText(progress, isReachable ? "" : words.offline),
  );

  const bots = html("select", { "aria-label": text.whichBot });
  offerBots(bots, builtInBots());
  listBots(client).then((names) => names && offerBots(bots, names));
  const hadControls = checkbox(text.hadControls, occupant.host);

  // Each gives the arguments of `openLink`, if it makes a link.
  async function sendNewLink() {
    const isForHost = hadControls.control.checked;
    if (isForHost) await replaceControls(client, place);
    const token = await replaceSeatToken(client, place, seat);
    const link = linkTo({ ...(isForHost && place), role: "seat", gameId: game.gameId, token });
    if (isForHost) screen.goTo(place);
    return [text.linkFor(name), link, [text.linkEffect, isForHost && text.controlsReplaced]];
  }
  async function invite() {
    const invitation = await changeSeat(client, place, seat, { open: true });
    const link = linkFor("invitation", game.gameId, invitation);
    return [text.invitation(words.player(seat + 1)), link, [text.invitationEffect]];
  }
  async function seatBot() {
    await changeSeat(client, place, seat, { bot: bots.value });
  }

  async function choose(action) {
    try {
      const link = await action();
      dialog.close();
      if (link) openLink(...link);
    } catch (error) {
      if (closed.signal.aborted) return;
      if (error.reason !== "BAD_TOKEN") return setText(progress, describeProblem(error));
      dialog.close();
      screen.goTo(place);
    }
  }
  const choice = (label, action, note, option) =>
    html(
      "div",
      { class: "choice" },
      button(label, () => whileBusy(choices, () => choose(action))),
      option,
      html("p", { class: "note" }, note),
    );
  const choices = html(
    "div",
    { class: "choices" },
    isOwn && choice(text.signOut, () => signOutElsewhere(session), text.signOutEffect),
    isPerson(occupant) &&
      !isOwn &&
      choice(text.newLink, sendNewLink, text.newLinkEffect, hadControls),
    !occupant.bot && choice(text.seatBot, seatBot, effect, bots),
    occupant.open
      ? choice(text.inviteAgain, invite, text.inviteAgainEffect)
      : choice(text.inviteAnother, invite, effect),
  );
  const dialog = openDialog(
    isOwn ? text.ownSeat : text.seatOf(name),
    [progress, choices, html("p", { class: "note" }, text.everyoneSees)],
    [[words.cancel]],
  );
  keepOpen(dialog).addEventListener("close", () => closed.abort());

  const untilClosed = { signal: closed.signal };
  screen.signal.addEventListener(
    "abort",
    () => choices.ariaDisabled || dialog.close(),
    untilClosed,
  );
  const showWhatHoldsNow = () => {
    const isSame =
      effect === effectOfChange(session.game, seat) && name === nameOfOccupant(session.game, seat);
    if (isSame || choices.ariaDisabled || !dialog.open) return;
    withdrawDialogs([dialog]);
    openSeat(session, seat);
  };
  session.addEventListener("change", showWhatHoldsNow, untilClosed);
}

function effectOfChange(game, seat) {
  const text = words.players;
  const { player = {}, resigned, nextPlayer } = game.seats[seat];
  if (game.result || resigned || nextPlayer) return text.fromNextGame;
  return player.open ? text.atOnce : text.whenTaken;
}
