// An invitation. Only a press of the button uses it up, so a link preview cannot.

import { newSecret } from "../api/client.js";
import { html } from "../dom.js";
import { words } from "../language/index.js";
import { isolated, listOf, seatName } from "../language/names.js";
import { addressOf } from "../links.js";
import { loadPlace, neighboursOf, noteTable, updatePlace } from "../places.js";
import { form, nameField, savedName, welcome } from "./parts.js";
import { clockRule, houseRules } from "./rules.js";

export async function showJoin(screen, place) {
  const { root, client, goTo, fail } = screen;
  const { token } = place;

  /** Invitations often go to one group chat, and a second seat would lock a friend out. */
  async function turnsAwayTheSeated() {
    for (const seat of neighboursOf(place).filter(({ role }) => role === "seat")) {
      if (!(await client.accepts(seat, seat.token))) continue;
      updatePlace(place, { isDismissed: true });
      root.replaceChildren(welcome(alreadySeated(seat)));
      return true;
    }
    return false;
  }

  async function accept() {
    // Another tab may have taken a seat meanwhile.
    if (!place.acceptance && (await turnsAwayTheSeated())) return;
    // Saved first: if the reply is lost, even to a reload, the same request gets the same seat.
    const acceptance = loadPlace(place.id)?.acceptance ?? {
      name: savedName(),
      idempotencySecret: newSecret(),
    };
    updatePlace(place, { acceptance });
    const send = (gameId) => client.call("AcceptInvitation", { ...acceptance, gameId }, token);
    const { seatToken } = await send(place.gameId)
      .catch(async (error) => {
        if (error.reason !== "GAME_NOT_FOUND") throw error;
        return send((await client.latestGame(place)).gameId);
      })
      .catch((error) => {
        if (error.reason === "INVALID_REQUEST") updatePlace(place, { acceptance: undefined });
        throw error;
      });
    goTo(updatePlace(place, { role: "seat", token: seatToken }));
  }

  if (place.acceptance) return accept();
  const game = (screen.game = await client.latestGame(place));
  noteTable(place, game, { usedAt: Date.now(), isDismissed: false });
  if (await turnsAwayTheSeated()) return;
  const present = game.seats.flatMap(({ player }, seat) =>
    player?.open ? [] : isolated(seatName(game, seat)),
  );
  const rules = [game.turnTimeout && clockRule(game), ...houseRules(game)].filter(Boolean);
  root.replaceChildren(
    welcome(
      html(
        "div",
        { class: "sheet" },
        html("h2", {}, words.join.title),
        form(words.join.accept, () => accept().catch(fail), nameField()),
        present.length > 0 && html("p", {}, words.join.atTable(listOf(present))),
        rules.length > 0 && html("p", { class: "note" }, rules.join(" ")),
      ),
    ),
  );
}

const alreadySeated = (seat) =>
  html(
    "div",
    { class: "sheet" },
    html("h2", {}, words.join.seated),
    html("p", {}, words.join.forAnother),
    html("a", { class: "button primary", href: addressOf(seat) }, words.alerts.toTable),
  );
