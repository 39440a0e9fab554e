// The questions that the table asks, and its log.

import { closingButton, openDialog } from "../dialog.js";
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
  const dialog = openDialog(words.table.declare, ranks, [[words.cancel]]);
  dialog.classList.add("narrow");
  dialog.addEventListener("keydown", (event) => moveFocusAlong(ranks, event));
  return dialog;
}

export function confirm(question, effect, label, onConfirmed) {
  const buttons = [[words.cancel], [label, onConfirmed, "primary"]];
  openDialog(question, html("p", {}, effect), buttons).classList.add("narrow");
}

export function openLog({ game, events }) {
  const sentences = events.map((event) => describeEvent(game, event, events)).filter(Boolean);
  const lines = sentences.reverse().map((sentence) => html("li", {}, sentence));
  const log = html("ol", { class: "whole-log", reversed: true }, lines);
  openDialog(words.table.log, lines.length ? log : html("p", {}, words.table.emptyLog));
}
