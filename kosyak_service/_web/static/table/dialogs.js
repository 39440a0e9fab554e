// The questions that the table asks.

import { button, html, openDialog } from "../dom.js";
import { words } from "../language/index.js";
import { nameInSentence, rankIndex, rankName } from "../language/names.js";
import { linkFor } from "../links.js";

export function askJokerRank(plays, onChoice) {
  const choices = plays.map((play) => {
    const onclick = () => {
      dialog.close();
      onChoice(play);
    };
    const attributes = { type: "button", "aria-label": rankName(play.declaredRank), onclick };
    return html("button", attributes, rankIndex(play.declaredRank));
  });
  const dialog = openDialog(
    words.table.declare,
    html("div", { class: "ranks" }, choices),
    button(words.cancel, () => dialog.close()),
  );
  dialog.classList.add("narrow");
  return dialog;
}

export function askToResign(onConfirmed) {
  const confirm = () => {
    dialog.close();
    onConfirmed();
  };
  const dialog = openDialog(
    words.table.resignQuestion,
    html("p", {}, words.table.resignEffect),
    html(
      "div",
      { class: "buttons" },
      button(words.cancel, () => dialog.close()),
      button(words.table.resign, confirm, "primary"),
    ),
  );
  dialog.classList.add("narrow");
}

/** Only the table's creator has these links. */
export function openLinks(game, { invitations = [], spectatorToken }) {
  const text = words.share;
  const unused = invitations.flatMap((token, seat) => {
    if (!game.seats[seat].player?.open) return [];
    return linkRow(
      text.invitation(nameInSentence(game, seat)),
      linkFor("invitation", game.gameId, token),
    );
  });
  const isLocal = /^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname);
  const dialog = openDialog(
    text.title,
    unused.length > 0 && html("p", {}, text.explanation),
    unused,
    linkRow(text.spectator, linkFor("spectator", game.gameId, spectatorToken)),
    isLocal && html("p", { class: "note" }, text.localOnly),
    button(words.close, () => dialog.close(), "primary"),
  );
  return dialog;
}

function linkRow(label, link) {
  const input = html("input", { readonly: true, value: link, onfocus: () => input.select() });
  const copy = button(words.share.copy, () => {
    input.select();
    // `navigator.clipboard` is missing on plain http.
    if (document.execCommand("copy")) copy.textContent = words.share.copied;
    copy.focus();
  });
  return html("div", { class: "link" }, html("label", {}, html("span", {}, label), input), copy);
}
