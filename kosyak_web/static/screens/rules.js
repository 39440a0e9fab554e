// The rules of the game, and those of one table.

import { openDialog } from "../dialog.js";
import { html } from "../dom.js";
import { words } from "../language/index.js";
import { duration, nameInSentence } from "../language/names.js";
import { USUAL_RULES } from "../review/judge.js";

/** `game` is the one on the screen, if there is one. */
export function openRules(game) {
  const here = game && [html("dt", {}, words.rules.here), html("dd", { id: "table-rules" })];
  const sections = words.rules.sections.map(([title, text]) => [
    html("dt", {}, title),
    html("dd", {}, text),
  ]);
  openDialog(words.rules.title, html("dl", { class: "rules" }, here, sections));
  updateOpenRules(game);
}

/** They stay open from one game to the next, which has another dealer. */
export function updateOpenRules(game) {
  document.querySelector("[open] #table-rules")?.replaceChildren(tableRules(game).join(" "));
}

/** A sentence for each option that differs from the usual rules. */
export function houseRules({ rules = {} }) {
  const { options, unknownOption } = words.rules;
  return Object.entries(rules)
    .filter(([name, value]) => value && value !== USUAL_RULES[name])
    .map(([name, value]) =>
      Object.hasOwn(options, name) ? options[name](value) : unknownOption(name),
    );
}

export const clockRule = ({ turnTimeout, timeBank, showUpTimeout }) =>
  words.rules.clock(
    ...[turnTimeout, timeBank, showUpTimeout].map((span) => span && duration(parseFloat(span))),
  );

export const dealerRule = (game) =>
  words.rules.dealer(game.dealer === game.viewerSeat ? null : nameInSentence(game, game.dealer));

function tableRules(game) {
  const text = words.rules;
  const house = houseRules(game);
  return [
    dealerRule(game),
    game.turnTimeout && clockRule(game),
    game.resignAfterTimeouts && text.timeouts(game.resignAfterTimeouts),
    ...(house.length ? house : [text.usual]),
  ].filter(Boolean);
}
