// An invitation. Only a press of the button uses it up, so a link preview cannot.

import { newSecret } from "../api/client.js";
import { html } from "../dom.js";
import { words } from "../language/index.js";
import { listOf, nameInSentence } from "../language/names.js";
import { loadPlace, updatePlace } from "../storage.js";
import { form, nameField, savedName, welcome } from "./parts.js";

export async function showJoin({ root, client, refresh, fail }, place) {
  const { gameId, token } = place;

  async function accept() {
    // Saved first: if the reply is lost, even to a reload, the same request gets the same seat.
    const fresh = { gameId, name: savedName(), idempotencySecret: newSecret() };
    const acceptance = loadPlace(place.id)?.acceptance ?? fresh;
    updatePlace(place, { acceptance });
    const { seatToken } = await client
      .call("AcceptInvitation", acceptance, token)
      .catch((error) => {
        if (error.reason === "INVALID_REQUEST") updatePlace(place, { acceptance: undefined });
        throw error;
      });
    updatePlace(place, { role: "seat", token: seatToken });
    refresh();
  }

  if (place.acceptance) return accept();
  const { game } = await client.call("GetGame", { gameId }, token);
  const present = game.seats.flatMap(({ player }, seat) =>
    player?.open ? [] : nameInSentence(game, seat),
  );
  root.append(
    welcome(
      html(
        "div",
        { class: "sheet" },
        html("h2", {}, words.join.title),
        present.length > 0 && html("p", {}, words.join.atTable(listOf(present))),
        form(words.join.accept, () => accept().catch(fail), nameField()),
      ),
    ),
  );
}
