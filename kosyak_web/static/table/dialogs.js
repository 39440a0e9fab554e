// The questions that the table asks, and its log.

import { closeWithGame, closingButton, openDialog, whileOpen } from "../dialog.js";
import { html } from "../dom.js";
import { moveFocusAlong } from "../focus.js";
import { words } from "../language/index.js";
import { rankIndex, rankName } from "../language/names.js";
import { describeEvent } from "./commentary.js";

export function askJokerRank(plays, onChoice) {
  const choices = plays.map((play) =>
    Object.assign(
      closingButton(rankIndex(play.declaredRank), () => onChoice(play)),
      { ariaLabel: rankName(play.declaredRank) },
    ),
  );
  const ranks = html("div", { class: "ranks" }, choices);
  const dialog = closeWithGame(openDialog(words.table.declare, ranks, [[words.cancel]]));
  dialog.classList.add("narrow");
  dialog.addEventListener("keydown", (event) => moveFocusAlong(ranks, event));
  return dialog;
}

export function confirm(question, effect, label, onConfirmed) {
  const buttons = [[words.cancel], [label, onConfirmed, "primary"]];
  const dialog = openDialog(question, html("p", {}, effect), buttons);
  dialog.classList.add("narrow");
  return dialog;
}

export function openLog(session) {
  const log = html("ol", { class: "whole-log", reversed: true });
  const empty = html("p", {}, words.table.emptyLog);
  let told = {};
  function grow() {
    const { game, events } = session;
    if (told.gameId !== game.gameId) log.replaceChildren();
    for (const event of events.slice(told.gameId === game.gameId ? told.count : 0)) {
      const sentence = describeEvent(game, event, events);
      if (sentence) log.prepend(html("li", {}, sentence));
    }
    told = { gameId: game.gameId, count: events.length };
    empty.hidden = log.hasChildNodes();
  }
  grow();
  session.addEventListener("change", grow, whileOpen(openDialog(words.table.log, [log, empty])));
}
