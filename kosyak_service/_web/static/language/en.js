const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const cards = (number) => count(number, "card");

export default {
  code: "en",
  otherLanguage: { code: "ru", label: "RU", name: "Русский" },
  kosyak: "Kosyak",
  offline: "No connection to the server. Trying again…",
  close: "Close",
  tryAgain: "Try again",
  cancel: "Cancel",
  newTable: "New table",
  yourName: "Your name",
  you: "You",
  player: (number) => `Player ${number}`,
  bots: { random: "Random bot", greedy: "Greedy bot", strong: "Strong bot" },

  cards,
  rankIndices: "2 3 4 5 6 7 8 9 10 J Q K A".split(" "),
  ranks: "2 3 4 5 6 7 8 9 10 jack queen king ace".split(" "),
  suits: ["clubs", "diamonds", "hearts", "spades"],
  card: (rank, suit) => `${rank} of ${suit}`,
  unknownCard: "unknown card",
  joker: "joker",
  jokerAs: (rank) => `joker as ${rank}`,

  lobby: {
    motto: "One rank up or one rank down. Be first to run out of cards.",
    players: "Players",
    opponent: (number) => `Opponent ${number}`,
    friend: "A friend, by link",
    more: "Clock and house rules",
    clock: "Time for a move",
    noClock: "No limit",
    seconds: (number) => `${number} s`,
    pace: "Bots' pace",
    paces: ["Relaxed", "Normal", "Brisk"],
    jokerOptional: "A joker need not be played",
    jokerAnyRank: "A joker may stand for any rank",
    apiKey: "API key",
    keyNeeded: "This server needs its API key to start a game. Friends join without it.",
    keyWrong: "That is not this server's API key.",
    deal: "Deal",
    resume: "Back to a table",
  },

  join: {
    title: "You are invited to a game",
    atTable: (names) => `At the table: ${names}.`,
    accept: "Take the seat",
  },

  share: {
    open: "Invite",
    title: "Invite friends",
    explanation: "Each invitation seats one person. Only they will see that hand.",
    invitation: (name) => `Invitation for ${name}`,
    spectator: "Link for spectators",
    copy: "Copy",
    copied: "Copied",
    localOnly:
      "These links work only on this computer. For other devices, start the server with " +
      "--http 0.0.0.0:8080 and --api-key, and open this page at its network address.",
  },

  table: {
    hand: "Your hand",
    pile: "Pile",
    log: "Moves",
    discarded: (number) => `${number} discarded`,
    wins: (number) => count(number, "win"),
    open: "invited",
    away: "not here yet",
    resigned: "resigned",
    watching: "You are watching",
    youResigned: "You have resigned: a bot plays your cards",
    yourTurn: "Your turn",
    lead: "Your turn: lead any card",
    follow: (ranks) => `Your turn: play ${ranks}`,
    mustTake: "Your turn: nothing follows",
    theirTurn: (name) => `${name} to play`,
    waitingFor: (name) => `Waiting for ${name} to join`,
    secondsLeft: (number) => `${count(number, "second")} left`,
    take: "Take the pile",
    stamp: "Kosyak!",
    declare: "The joker stands for…",
    deadlock: (number) =>
      `Deadlock after ${count(number, "more kosyak")} in a row. Then the fewest cards win.`,
    resign: "Resign",
    resignQuestion: "Resign this game?",
    resignEffect: "You can no longer win it. If others play on, a bot plays your cards.",
  },

  // `name` is null for the reader's own seat.
  log: {
    played: (name, card) => `${name ? `${name} plays` : "You play"} ${card}.`,
    took: (name, number) => `Kosyak! ${name ? `${name} takes` : "You take"} ${cards(number)}.`,
    resigned: (name) => `${name ? `${name} resigns` : "You resign"}.`,
    joined: (name) => `${name ? `${name} joins` : "You join"} the table.`,
    replaced: (name) => `The host gave out ${name ? `the seat of ${name}` : "your seat"} anew.`,
    discarded: "The pile is discarded.",
    timeUp: "Time is up.",
  },

  result: {
    youWin: "You win!",
    youShare: "You share the win!",
    winner: (name) => `${name} wins`,
    winners: (names) => `${names} share the win`,
    nobody: "No winner",
    reasons: {
      END_REASON_WENT_OUT: "The last card is played.",
      END_REASON_DEADLOCK: "Deadlock: the fewest cards win.",
      END_REASON_TURN_LIMIT: "The turn limit is reached: the fewest cards win.",
      END_REASON_RESIGNATION: "Everyone else resigned.",
      END_REASON_ABORTED: "The game was stopped.",
    },
    otherReason: "The game is over.",
    columns: ["Player", "Cards left", "Wins"],
    again: "Play again",
    watchNext: "Watch the next game",
    nextDealt: "The next game is dealt.",
    shuffle: {
      fair: "Shuffle checked",
      wrongSeed: "Shuffle check failed: the seed is not the promised one",
      wrongDeal: "Shuffle check failed: the cards do not follow from the seed",
      chosen: "The game's creator chose this deal",
      unknown: "This page cannot check this kind of deal",
    },
    proof:
      "This page checks the seed against the server's commitment, and deals again from it. That " +
      "shows that the deal was fixed in advance, but not that the seed was drawn at random.",
    commitment: "Commitment",
    seed: "Seed",
  },

  rules: {
    title: "Rules",
    sections: [
      ["Aim", "Be the first to get rid of your cards. Suits never matter."],
      [
        "Play",
        "The player after the dealer leads any card. Each next player must follow with a card one " +
          "rank above or below the last. Ranks form a ring: an ace is next to both king and two.",
      ],
      ["Kosyak", "If you cannot follow, you take the whole pile, and the next player leads."],
      ["Discard", "A pile with a card from everyone is discarded. Whoever completed it leads."],
      [
        "Jokers",
        "A joker goes on any card, and you say what it stands for: one of the two ranks that " +
          "follow, or any rank if you lead it. If it is your only card that follows, you must " +
          "play it. House rules can lift either limit.",
      ],
      [
        "Deadlock",
        "If nobody follows for five full circles, the game ends and the fewest cards win. The same " +
          "happens after 2,000 turns. A tie is a shared win.",
      ],
      [
        "Clock",
        "With a time limit, the server moves for you when it runs out. Three times in a row, and " +
          "you resign. The clock starts once everyone is at the table.",
      ],
      ["Keyboard", "Arrow keys move along your hand, and Enter plays a card."],
    ],
  },

  problems: {
    badLink: "This link is incomplete. Ask for it again, and copy all of it.",
    noPlace: "This address works only in the browser that it came from. Ask for an invitation.",
    usedInvitation: "This invitation is used up or wrong. If you used it, go on in that browser.",
    GAME_NOT_FOUND: "The server has no such game. It may have been deleted.",
    BAD_TOKEN: "This link is wrong, or the host has replaced it. Ask for a new one.",
    other: (message) => `Something went wrong: ${message}`,
  },
};
