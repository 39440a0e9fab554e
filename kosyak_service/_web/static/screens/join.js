// An invitation. Only a press of the button uses it up, so a link preview cannot.

import { newSecret } from "../api/client.js";
import { html } from "../dom.js";
import { words } from "../language/index.js";
import { isolated, listOf, seatName } from "../language/names.js";
import { addressOf, showInAddressBar } from "../links.js";
import { loadPlace, noteTable, updatePlace } from "../places.js";
import { form, nameField, savedName, welcome } from "./parts.js";
import { clockRule, houseRules } from "./rules.js";

export async function showJoin(screen, place) {
  const { root, client, refresh, fail } = screen;
  const { token } = place;

  async function accept() {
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
    showInAddressBar(addressOf(updatePlace(place, { role: "seat", token: seatToken })));
    refresh();
  }

  if (place.acceptance) return accept();
  const game = (screen.game = await client.latestGame(place));
  noteTable(place, game, { usedAt: Date.now(), isDismissed: false });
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
