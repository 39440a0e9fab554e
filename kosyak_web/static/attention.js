// Tells a player who is not looking at the table that it needs them.

import { openDialog } from "./dialog.js";
import { checkbox, html, setText, styled } from "./dom.js";
import { words } from "./language/index.js";
import { load, save } from "./storage.js";
import { isAsked } from "./table/next-game.js";

const CHIME_HZ = [660, 880];

const calls = {};
let audio;

export const isOwnTurn = ({ seats, seatToMove, viewerSeat }) =>
  viewerSeat !== undefined && seatToMove === viewerSeat && !seats[viewerSeat].resigned;

/** What the table wants of this player, in words, if anything. */
export const callFrom = (game) =>
  isOwnTurn(game) ? words.table.yourTurn : isAsked(game) && words.alerts.offer;

/** For the table that is on the screen. */
export function signalCall(game) {
  showInTitle({ here: callFrom(game) });
  alertTo(game);
}

/** Takes a call from `here` or `elsewhere`. It also shows on a dialog, which may cover the table. */
export function showInTitle(news) {
  const { here, elsewhere } = Object.assign(calls, news);
  const call = here || elsewhere;
  document.title = call ? `${call} · ${words.kosyak}` : words.kosyak;
  styled(document.body, { call: call ? JSON.stringify(call) : "none" });
}

/** Alerts once to each own turn, each offer and each next game, however many tabs see it. */
export function alertTo(game) {
  const { gameId, tableId, number, viewerSeat, result } = game;
  if (!result && viewerSeat === undefined) return;
  const call = callFrom(game);
  // Between games, the end of one offer is noted too, so that the next is news.
  const turn = result ? Boolean(call) : game.turn;
  const { [tableId]: [lastGame, lastTurn] = [], ...others } = load("alerted") ?? {};
  const isNewGame = gameId !== lastGame;
  if (!isNewGame && (!(call || result) || turn === lastTurn)) return;
  const recent = Object.fromEntries(Object.entries(others).slice(-20));
  save("alerted", { ...recent, [tableId]: [gameId, turn] });
  if (!document.hidden && document.hasFocus()) return;
  if (!call && (result || number === 1)) return;
  const { sound, notification } = load("alerts") ?? {};
  if (sound) chime();
  if (notification) notify(call || words.alerts.begun, tableId);
}

export function openAlerts() {
  const text = words.alerts;
  const chosen = load("alerts") ?? {};
  const isAllowed = window.Notification?.permission === "granted";
  const sound = checkbox(text.sound, chosen.sound);
  const notification = checkbox(text.notification, chosen.notification && isAllowed);
  const problem = html("p", { class: "problem", role: "alert" });
  const saveChoices = () =>
    save("alerts", { sound: sound.control.checked, notification: notification.control.checked });

  sound.addEventListener("change", () => {
    saveChoices();
    if (sound.control.checked) chime();
  });
  notification.addEventListener("change", async () => {
    const isRefused = notification.control.checked && !(await mayNotify());
    if (isRefused) notification.control.checked = false;
    setText(problem, !isRefused ? "" : isSecureContext ? text.refused : text.needsHttps);
    saveChoices();
  });
  openDialog(text.title, [html("p", {}, text.effect), sound, notification, problem]);
}

/** A browser lets a page sound only if it prepared for that in answer to a press. */
export function prepareSound() {
  const prepare = () => load("alerts")?.sound && (audio ??= new AudioContext()).resume();
  for (const type of ["click", "keydown"]) addEventListener(type, prepare);
}

function chime() {
  audio ??= new AudioContext();
  // Or the chimes would pile up, and all sound at the first press.
  if (audio.state !== "running" && navigator.userActivation?.hasBeenActive === false) return;
  CHIME_HZ.forEach((frequency, index) => {
    const start = audio.currentTime + 0.15 * index;
    const [tone, volume] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    volume.gain.setValueAtTime(0.25, start);
    volume.gain.exponentialRampToValueAtTime(0.001, start + 0.4);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.4);
  });
}

const mayNotify = async () => (await window.Notification?.requestPermission()) === "granted";

function notify(body, tag) {
  try {
    const notification = new Notification(words.kosyak, { body, tag, renotify: true });
    notification.onclick = () => window.focus();
    addEventListener("focus", () => notification.close(), { once: true });
  } catch {
    // Phones allow notifications only from a service worker.
  }
}
