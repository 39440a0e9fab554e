// What the lobby and an invitation have in common.

import { JOKER } from "../api/cards.js";
import { html, styled, whileBusy } from "../dom.js";
import { words } from "../language/index.js";
import { load, save } from "../storage.js";
import { cardFace } from "../table/card-face.js";

const SHOWPIECE = [
  { rank: "RANK_JACK", suit: "SUIT_CLUBS" },
  { rank: "RANK_QUEEN", suit: "SUIT_HEARTS" },
  { rank: "RANK_KING", suit: "SUIT_SPADES" },
  { rank: "RANK_ACE", suit: "SUIT_DIAMONDS" },
  { rank: JOKER },
];

export function welcome(...content) {
  const fan = SHOWPIECE.map((card, index) => styled(cardFace(card), { turn: index - 2 }));
  return html(
    "div",
    { class: "welcome" },
    html(
      "div",
      { class: "poster" },
      html("div", { class: "showpiece" }, fan),
      html("h1", { tabindex: -1 }, words.kosyak),
      html("p", {}, words.lobby.motto),
    ),
    content,
  );
}

export const field = (label, control) =>
  html("label", { class: "field" }, html("span", {}, label), control);

export const savedName = () => load("name") ?? "";

export function nameField() {
  // The server takes no control characters, and a pasted name may hold a tab.
  const oninput = ({ target }) => save("name", target.value.replace(/\p{Cc}/gu, " ").trim());
  const attributes = { value: savedName(), maxlength: 64, autocomplete: "nickname", oninput };
  return field(words.yourName, html("input", attributes));
}

/** A form whose button is off while `submit` is at work. */
export function form(submitLabel, submit, ...content) {
  const send = html("button", { class: "button primary" }, submitLabel);
  const onsubmit = (event) => {
    event.preventDefault();
    whileBusy(send, submit);
  };
  return html("form", { onsubmit }, content, send);
}
