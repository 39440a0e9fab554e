// Sets a table.

import { newSecret } from "../api/client.js";
import { html } from "../dom.js";
import { words } from "../language/index.js";
import { listOf } from "../language/names.js";
import { addressOf } from "../links.js";
import { load, placeFor, places, save, updatePlace } from "../storage.js";
import { field, form, nameField, savedName, welcome } from "./parts.js";

const FRIEND = "friend";
const PACES = ["1.8s", "1.1s", "0.5s"];
const CLOCKS = [15, 30, 60, 120];
const DEFAULTS = {
  players: "2",
  opponent1: "greedy",
  opponent2: "random",
  pace: PACES[1],
  clock: "",
};

// Never stored: it acts as the host of every game on the server.
let apiKey = "";

export function showLobby({ root, client, signal }) {
  const text = words.lobby;
  const choices = { ...DEFAULTS, opponent3: "greedy", opponent4: "random", ...load("choices") };
  const problem = html("p", { class: "problem", role: "alert" });
  const key = html("input", {
    type: "password",
    autocomplete: "off",
    oninput: () => (apiKey = key.value.trim()),
  });
  const keyField = Object.assign(field(text.apiKey, key), { hidden: true });

  const select = (name, options) =>
    html(
      "select",
      { name },
      options.map(([value, label]) =>
        html("option", { value, selected: value === choices[name] }, label),
      ),
    );
  const tick = (type, name, label, value) => {
    const checked = value ? choices[name] === value : Boolean(choices[name]);
    return html("label", { class: type }, html("input", { type, name, value, checked }), label);
  };
  const opponents = [1, 2, 3, 4].map((number) =>
    field(
      text.opponent(number),
      select(`opponent${number}`, [...Object.entries(words.bots), [FRIEND, text.friend]]),
    ),
  );
  const showOpponents = () =>
    opponents.forEach((each, index) => (each.hidden = index + 2 > choices.players));

  async function deal() {
    try {
      // No header can carry other characters, and no key has them.
      if (!/^[!-~]*$/.test(apiKey)) throw { reason: "BAD_TOKEN" };
      const created = await client.call("CreateGame", requestFor(choices), apiKey);
      // The host token is dropped: with it, this browser could take over a friend's seat.
      const { game, seatTokens, invitations, spectatorToken } = created;
      const place = placeFor("seat", game.gameId, seatTokens[0]);
      location.hash = addressOf(updatePlace(place, { invitations, spectatorToken }));
    } catch (error) {
      if (signal.aborted) return;
      if (error.reason !== "BAD_TOKEN") problem.textContent = words.problems.other(error.message);
      else {
        problem.textContent = apiKey ? text.keyWrong : text.keyNeeded;
        keyField.hidden = false;
        key.focus();
      }
    }
  }

  const settings = form(
    text.deal,
    deal,
    nameField(),
    html(
      "div",
      { class: "field", role: "radiogroup", "aria-label": text.players },
      html("span", {}, text.players),
      html(
        "div",
        { class: "segments" },
        ["2", "3", "4", "5"].map((n) => tick("radio", "players", n, n)),
      ),
    ),
    opponents,
    html(
      "details",
      {},
      html("summary", {}, text.more),
      field(
        text.clock,
        select("clock", [["", text.noClock], ...CLOCKS.map((n) => [`${n}s`, text.seconds(n)])]),
      ),
      field(
        text.pace,
        select(
          "pace",
          PACES.map((pace, index) => [pace, text.paces[index]]),
        ),
      ),
      tick("checkbox", "jokerOptional", text.jokerOptional),
      tick("checkbox", "jokerAnyRank", text.jokerAnyRank),
    ),
    problem,
    keyField,
  );
  settings.addEventListener("change", ({ target }) => {
    if (!target.name) return;
    choices[target.name] = target.type === "checkbox" ? target.checked : target.value;
    save("choices", choices);
    showOpponents();
  });
  showOpponents();
  root.append(welcome(html("div", { class: "sheet" }, settings, unfinishedTables())));
}

function requestFor(choices) {
  const opponents = Array.from(
    { length: choices.players - 1 },
    (_, index) => choices[`opponent${index + 1}`],
  );
  return {
    players: [
      { name: savedName() },
      ...opponents.map((bot) => (bot === FRIEND ? { open: true } : { bot })),
    ],
    rules: { jokerOptional: choices.jokerOptional, jokerAnyRank: choices.jokerAnyRank },
    turnTimeout: choices.clock || undefined,
    botPace: choices.pace,
    idempotencySecret: newSecret(),
  };
}

function unfinishedTables() {
  const links = places()
    .filter((place) => place.others && !place.isOver)
    .slice(0, 3)
    .map((place) => html("li", {}, html("a", { href: addressOf(place) }, listOf(place.others))));
  if (!links.length) return null;
  return html(
    "nav",
    { class: "resume" },
    html("h2", {}, words.lobby.resume),
    html("ul", {}, links),
  );
}
