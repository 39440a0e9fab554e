// The game in words.

import { words } from "../language/index.js";
import { cardName, listOf, nameInSentence, newcomerName, rankName } from "../language/names.js";
import { ownSeat } from "./session.js";

const WARN_FROM_KOSYAKS = 3;
const DEPARTURES = {
  DEPARTURE_TIMED_OUT: "clock",
  DEPARTURE_REMOVED: "host",
  DEPARTURE_NEVER_CAME: "absent",
};

/**
 * Nothing for a kind of event that needs no words, or that this page does not know.
 * `events` are all those of the game.
 */
export function describeEvent(game, event, events) {
  const text = words.log;
  const who = ({ seat }) => (seat === game.viewerSeat ? null : nameInSentence(game, seat));
  // Once a seat is given away, its token is the newcomer's, though the game keeps the old name.
  const holder = ({ seat }) => {
    const isChange = ({ seatChanged }) => seatChanged?.seat === seat && seatChanged.fromNextGame;
    const isGiven = game.seats[seat].nextPlayer && events.slice(0, event.sequence).some(isChange);
    if (!isGiven) return who({ seat });
    return seat === game.nextViewerSeat ? null : newcomerName(game, seat);
  };
  const { cardPlayed: played, pileTaken: taken, seatResigned, seatChanged } = event;
  if (played || taken) {
    const { seat } = played ?? taken;
    const isStandIn = event.mover === "MOVER_BOT" && !game.seats[seat].player?.bot;
    const mover = isStandIn ? text.standIn(who({ seat })) : who({ seat });
    const tell = event.mover === "MOVER_CLOCK" ? text.byClock : text;
    return played
      ? tell.played(mover, cardName(played.card, played.declaredRank))
      : tell.took(mover, taken.cards.length);
  }
  if (event.pileDiscarded) return text.discarded;
  if (seatResigned) return text.resigned[departureOf(game, seatResigned.seat)](who(seatResigned));
  if (event.invitationAccepted) return text.joined(holder(event.invitationAccepted));
  if (event.tokenReplaced) return text.replaced(holder(event.tokenReplaced));
  if (seatChanged) {
    // The event does not say who came, and the game shows only the latest to come.
    const latest = events.findLast((each) => each.seatChanged?.seat === seatChanged.seat);
    if (event !== latest) return text.changed(seatChanged.seat + 1);
    return describeSeatChange(game, seatChanged.seat);
  }
  if (event.clockStopped) return text.clockStopped;
  if (event.waitResumed) return text.waitResumed;
  if (event.clockStarted) {
    if (isResumption(event, events)) return text.clockResumed;
    const absent = absentAt(event, game, events).map((seat) => who({ seat }) ?? text.you);
    return absent.length ? text.startedWithout(listOf(absent)) : text.clockStarted;
  }
}

export function describeSeatChange(game, seat) {
  const text = words.log;
  const { player = {}, nextPlayer } = game.seats[seat];
  const name = nameInSentence(game, seat);
  if (!nextPlayer) return player.open ? text.opened(seat + 1) : text.given(seat + 1, name);
  if (nextPlayer.open) return player.open ? text.opened(seat + 1) : text.openedNext(name);
  const newcomer = newcomerName(game, seat);
  if (seat === ownSeat(game)) return `${words.table.youPlayNext}.`;
  // A guest who accepts an invitation between games comes with no help from the host.
  const isGuest = !nextPlayer.bot && (player.open || departureOf(game, seat) === "absent");
  return isGuest ? text.joined(newcomer) : text.givenNext(name, newcomer);
}

/** What a player must not miss, though the next move may follow at once. */
export function isNews(game, event, events) {
  const { seat } = event.cardPlayed ?? event.pileTaken ?? {};
  // What the clock did before this player came is no news to them.
  const wasHere = () => !absentAt(event, game, events).includes(game.viewerSeat);
  if (seat !== undefined)
    return seat === game.viewerSeat && event.mover === "MOVER_CLOCK" && wasHere();
  if (event.clockStarted)
    return (isResumption(event, events) || absentAt(event, game, events).length > 0) && wasHere();
  if (event.seatResigned)
    return event.seatResigned.seat !== game.viewerSeat && event.mover !== "MOVER_HOST";
  return Boolean(event.tokenReplaced ?? event.seatChanged ?? event.waitResumed);
}

/** "clock", "host", "absent" or "own". */
export const departureOf = (game, seat) => DEPARTURES[game.seats[seat].departure] ?? "own";

export function describeTurn(game) {
  const text = words.table;
  const { seatToMove, viewerSeat, legalPlays, pile } = game;
  if (game.result) return "";
  if (legalPlays && !pile) return text.lead;
  if (legalPlays) {
    const ranks = new Set(legalPlays.map(({ card }) => rankName(card.rank)));
    return game.canPass ? text.jokerOrTake : text.follow(listOf(ranks, "disjunction"));
  }
  if (game.canPass) return text.mustTake;
  if (game.seats[viewerSeat]?.resigned) return text.youResigned[departureOf(game, viewerSeat)];
  const name = nameInSentence(game, seatToMove);
  const turn = game.seats[seatToMove].player?.open ? text.waitingFor(name) : text.theirTurn(name);
  if (viewerSeat !== undefined) return turn;
  return `${game.nextViewerSeat === undefined ? text.watching : text.youPlayNext} · ${turn}`;
}

export function deadlockWarning({ quietTurns, rules, seats, pile, result }) {
  if (!quietTurns || result) return "";
  // Each kosyak is two quiet turns, a lead and a pass, but the lead of this pile is counted already.
  const turnsLeft = rules.deadlockCircles * seats.length - quietTurns + (pile ? 1 : 0);
  const kosyaks = Math.max(1, Math.ceil(turnsLeft / 2));
  return kosyaks <= WARN_FROM_KOSYAKS ? words.table.deadlock(kosyaks) : "";
}

const isResumption = ({ sequence }, events) =>
  events.slice(0, sequence - 1).some((event) => event.clockStarted);

function absentAt({ sequence }, game, events) {
  const present = events.slice(0, sequence).map(({ seatShownUp }) => seatShownUp?.seat);
  return [...game.seats.keys()].filter(
    (seat) => !game.seats[seat].player?.bot && !present.includes(seat),
  );
}
