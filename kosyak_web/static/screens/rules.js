// The rules of the game, and those of one table.

import { openDialog } from "../dialog.js";
import { html } from "../dom.js";
import { words } from "../language/index.js";
import { duration, nameInSentence } from "../language/names.js";
import { USUAL_RULES } from "../review/judge.js";

/** `game` is the one on the screen, if there is one. */
export function openRules(game) {
  const here = game ? [[words.rules.here, tableRules(game).join(" ")]] : [];
  const sections = [...here, ...words.rules.sections].map(([title, text]) => [
    html("dt", {}, title),
    html("dd", {}, text),
  ]);
  openDialog(words.rules.title, html("dl", { class: "rules" }, sections));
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

export const clockRule = ({ turnTimeout, showUpTimeout }) =>
  words.rules.clock(
    duration(parseFloat(turnTimeout)),
    showUpTimeout && duration(parseFloat(showUpTimeout)),
  );

function tableRules(game) {
  const text = words.rules;
  const house = houseRules(game);
  return [
    text.dealer(game.dealer === game.viewerSeat ? null : nameInSentence(game, game.dealer)),
    game.turnTimeout && clockRule(game),
    game.resignAfterTimeouts && text.timeouts(game.resignAfterTimeouts),
    ...(house.length ? house : [text.usual]),
  ].filter(Boolean);
}
