// Sets a table.

import { newSecret } from "../api/client.js";
import { builtInBots, listBots } from "../bots.js";
import { html } from "../dom.js";
import { words } from "../language/index.js";
import { botName, duration } from "../language/names.js";
import { addressOf } from "../links.js";
import { noteTable, placeFor } from "../places.js";
import { recordChooser } from "../review/open.js";
import { load, save } from "../storage.js";
import { OUTLIVES_HOST } from "../table/session.js";
import { field, form, nameField, savedName, welcome } from "./parts.js";
import { describeProblem } from "./problem.js";
import { clockRule } from "./rules.js";
import { savedTables } from "./saved-tables.js";

const FRIEND = "friend";
const PACES = ["1.8s", "1.1s", "0.5s"];
const CLOCKS = [15, 30, 60, 120];
const TIME_BANKS = [60, 120, 300];
const SHOW_UP_WAITS = [15, 60, 120, 300, 900];
const CLOCK_WITH_FRIENDS = "60s";
const DEFAULTS = {
  players: "2",
  opponent1: "greedy",
  opponent2: "random",
  opponent3: "greedy",
  opponent4: "random",
  pace: PACES[1],
  showUp: "120s",
};

// The server's operator may call a bot anything, even "friend".
const choiceOf = (bot) => (builtInBots().includes(bot) ? bot : `bot:${bot}`);
const botOf = (choice) => choice.replace(/^bot:/, "");

// Never stored: it acts as the host of every game on the server.
let apiKey = "";

export function showLobby(screen) {
  const { root, client, signal } = screen;
  const text = words.lobby;
  const choices = { ...DEFAULTS, ...load("choices") };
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
  const rivals = [1, 2, 3, 4].map((number) => select(`opponent${number}`, []));
  const opponents = rivals.map((rival, index) => field(text.opponent(index + 1), rival));

  /** A saved choice that is not among the bots gives way to the default. */
  function offerOpponents(bots) {
    const all = [...bots.map((bot) => [choiceOf(bot), botName(bot)]), [FRIEND, text.friend]];
    for (const rival of rivals) {
      const { name } = rival;
      if (!all.some(([value]) => value === choices[name])) choices[name] = DEFAULTS[name];
      rival.replaceChildren(...select(name, all).children);
      rival.value = choices[name];
    }
  }
  const saved = rivals.map(({ name }) => choices[name]).filter((choice) => choice !== FRIEND);
  offerOpponents([...new Set([...builtInBots(), ...saved.map(botOf)])]);
  listBots(client).then((bots) => bots && offerOpponents(bots));
  const spans = (all) => all.map((seconds) => [`${seconds}s`, duration(seconds)]);
  const clock = select("clock", [["", text.noClock], ...spans(CLOCKS)]);
  const bank = field(text.bank, select("bank", [["", text.noBank], ...spans(TIME_BANKS)]));
  const showUp = field(text.showUp, select("showUp", spans(SHOW_UP_WAITS)));
  const clockNote = html("p", { class: "note" });

  function showChoices() {
    const request = requestFor(choices);
    opponents.forEach((each, index) => (each.hidden = index + 2 > choices.players));
    clock.value = request.turnTimeout ?? "";
    bank.hidden = !request.turnTimeout;
    showUp.hidden = !request.showUpTimeout;
    clockNote.hidden = !request.players.some(({ open }) => open);
    clockNote.textContent = request.turnTimeout ? clockRule(request) : text.noClockWarning;
  }

  async function deal() {
    try {
      // No header can carry other characters, and no key has them.
      if (!/^[!-~]*$/.test(apiKey)) throw { reason: "BAD_TOKEN" };
      const created = await client.call("CreateGame", requestFor(choices), apiKey);
      const { game, seatTokens, hostToken, spectatorToken, invitations } = created;
      const place = placeFor({ role: "seat", gameId: game.gameId, token: seatTokens[0] });
      noteTable(place, { ...game, viewerSeat: 0 }, { hostToken, spectatorToken, invitations });
      location.hash = addressOf(place);
    } catch (error) {
      if (signal.aborted) return;
      if (error.reason !== "BAD_TOKEN") problem.textContent = describeProblem(error);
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
      field(text.clock, clock),
      bank,
      showUp,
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
    clockNote,
    problem,
    keyField,
  );
  settings.addEventListener("change", ({ target }) => {
    if (!target.name) return;
    choices[target.name] = target.type === "checkbox" ? target.checked : target.value;
    choices.isClockChosen ||= target === clock;
    save("choices", choices);
    showChoices();
  });
  showChoices();
  const toForm = () => {
    settings.querySelector("[type=radio]:checked").focus({ preventScroll: true });
    settings.parentElement.scrollIntoView();
  };
  screen.lookout.watchFriends();
  root.append(
    welcome(
      savedTables(screen, toForm),
      html("div", { class: "sheet" }, settings, recordChooser()),
    ),
  );
}

function requestFor(choices) {
  const opponents = Array.from(
    { length: choices.players - 1 },
    (_, index) => choices[`opponent${index + 1}`],
  );
  // With no clock, a table of friends waits for ever for one who has left.
  const hasFriends = opponents.includes(FRIEND);
  const usual = hasFriends && !choices.isClockChosen ? CLOCK_WITH_FRIENDS : undefined;
  const turnTimeout = choices.clock || usual;
  return {
    players: [
      { name: savedName(), host: true },
      ...opponents.map((choice) => (choice === FRIEND ? { open: true } : { bot: botOf(choice) })),
    ],
    rules: { jokerOptional: choices.jokerOptional, jokerAnyRank: choices.jokerAnyRank },
    turnTimeout,
    timeBank: (turnTimeout && choices.bank) || undefined,
    showUpTimeout: turnTimeout && hasFriends ? choices.showUp : undefined,
    nextGamePolicy: OUTLIVES_HOST,
    botPace: choices.pace,
    idempotencySecret: newSecret(),
  };
}
