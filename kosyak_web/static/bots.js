// The bots to choose from.

import { html } from "./dom.js";
import { words } from "./language/index.js";
import { botName } from "./language/names.js";

/** Those that every server has, to offer until it has listed its own. */
export const builtInBots = () => Object.keys(words.bots);

/** With those that the server's operator added. Nothing if the server does not say. */
export const listBots = (client) =>
  client.call("ListBots", {}).then(
    ({ bots = [] }) => bots.map(({ name }) => name),
    () => undefined,
  );

/** Keeps the choice if it is still among them. */
export function offerBots(select, names) {
  const chosen = select.value || "greedy";
  select.replaceChildren(
    ...names.map((value) => html("option", { value, selected: value === chosen }, botName(value))),
  );
}
