// An invitation. Only a press of the button uses it up, so a link preview cannot.

import { newSecret } from "../api/client.js";
import { busyButton, button, html } from "../dom.js";
import { words } from "../language/index.js";
import { listOf, seatedNames } from "../language/names.js";
import { addressOf } from "../links.js";
import { loadPlace, noteTable, seatAt, updatePlace } from "../places.js";
import { isPerson, occupantOf } from "../table/session.js";
import { form, nameField, savedName, welcome } from "./parts.js";
import { clockRule, houseRules } from "./rules.js";

export async function showJoin(screen, place) {
  const { root, client, goTo, fail } = screen;
  const { token } = place;
  const text = words.join;
  const showSheet = (title, ...content) =>
    root.replaceChildren(welcome(html("div", { class: "sheet" }, html("h2", {}, title), content)));

  // Invitations often go to one group chat, and a second seat would lock a friend out.
  async function turnsAwayTheSeated() {
    const seat = await seatAt(client, place.gameId);
    if (!seat) return false;
    if (seat.id === place.id) {
      goTo(seat);
      return true;
    }
    updatePlace(place, { isDismissed: true });
    const toTable = { class: "button primary", href: addressOf(seat) };
    showSheet(
      text.seated,
      html("p", {}, text.forAnother),
      html("a", toTable, words.alerts.toTable),
    );
    return true;
  }

  // Only the name can tell that they have a seat in another browser.
  async function acceptUnlessNamesake() {
    if (await turnsAwayTheSeated()) return;
    const { seats } = await client.latestGame(place);
    const isNamesake = (player) => isPerson(player) && isSameName(player.name, savedName());
    if (!seats.map(occupantOf).some(isNamesake)) return accept();
    showSheet(
      text.nameTaken,
      html("p", { tabindex: -1, "data-focus": true }, text.moveSeat),
      busyButton(text.someoneElse, () => accept().catch(fail)),
      button(words.review.back, () => goTo(place)),
    );
  }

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
    goTo(updatePlace(place, { role: "seat", token: seatToken }));
  }

  if (place.acceptance) return accept();
  const game = (screen.game = await client.latestGame(place));
  noteTable(place, game, { usedAt: Date.now(), isDismissed: false });
  if (await turnsAwayTheSeated()) return;
  const present = seatedNames(game);
  const rules = [game.turnTimeout && clockRule(game), ...houseRules(game)].filter(Boolean);
  showSheet(
    text.title,
    form(text.accept, () => acceptUnlessNamesake().catch(fail), nameField()),
    present.length > 0 && html("p", {}, text.atTable(listOf(present))),
    rules.length > 0 && html("p", { class: "note" }, rules.join(" ")),
  );
}

const isSameName = (one, other) =>
  Boolean(one) && !one.localeCompare(other, words.code, { sensitivity: "base" });
