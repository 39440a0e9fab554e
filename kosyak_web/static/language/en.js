const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const cards = (number) => count(number, "card");

export default {
  code: "en",
  otherLanguage: { code: "ru", label: "RU", name: "Русский" },
  kosyak: "Kosyak",
  offline: "No connection…",
  loading: "Loading…",
  menu: "Menu",
  dismiss: "Dismiss",
  justNow: "just now",
  close: "Close",
  tryAgain: "Try again",
  cancel: "Cancel",
  newTable: "New table",
  yourName: "Your name",
  you: "You",
  player: (number) => `Player ${number}`,
  bots: { random: "Random bot", greedy: "Greedy bot", casual: "Casual bot", strong: "Strong bot" },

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
    bank: "Time bank for a game",
    noBank: "None",
    showUp: "Wait for latecomers",
    noClockWarning:
      "With no time limit, the game waits for a friend who has left until the host steps in.",
    pace: "Bots' pace",
    paces: ["Relaxed", "Normal", "Brisk"],
    jokerOptional: "A joker need not be played",
    jokerAnyRank: "A joker may stand for any rank",
    apiKey: "API key",
    keyNeeded: "This server needs its API key to start a game. Friends join without it.",
    keyWrong: "That is not this server's API key.",
    deal: "Deal",
  },

  saved: {
    title: "Your tables",
    game: (number) => `Game ${number}`,
    tally: (wins) => `Wins: ${wins}`,
    more: "Show older tables",
    invited: "You are invited",
    between: "Between games",
    offered: "You have offered another game",
    resigned: "You are out of this game",
    dismiss: (names) => `Dismiss the table with ${names}`,
    undo: "Undo",
    problems: {
      GAME_NOT_FOUND: "Not found on the server",
      BAD_TOKEN: "This link no longer works",
      seriesOver: "The last game was deleted",
    },
  },

  join: {
    title: "You are invited to a game",
    atTable: (names) => `At the table: ${names}.`,
    accept: "Take the seat",
    seated: "You have a seat here.",
    forAnother: "This invitation is for someone else, and it still works for them.",
    nameTaken: "That name is at the table already. Is that you?",
    moveSeat:
      "If it is, move your seat here. Open the table where you joined it, such as in your " +
      "messenger, and choose Menu and Continue elsewhere. Or ask the host to send you a new link.",
    someoneElse: "No, I am someone else",
  },

  alerts: {
    title: "Turn alerts",
    effect:
      "While you are in another tab or window, the page can tell you of your turns, and of offers to play again.",
    sound: "Play a sound",
    notification: "Show a system notification",
    refused: "The browser does not allow it. Allow notifications in its settings for this site.",
    needsHttps: "Browsers allow notifications only at an https address.",
    offer: "Play again?",
    begun: "A new game has begun",
    atTable: (names) => `at the table with ${names}`,
    toTable: "To the table",
  },

  players: {
    title: "Players and links",
    invitation: (name) => `Invitation for ${name}`,
    invitationEffect: "It seats one person, and only they will see that hand.",
    spectators: "Link for spectators",
    spectatorsEffect: "Anyone with this link can watch. It shows no hand.",
    playsNext: "from the next game",
    onlyHost: "Only the host can send a player a new link, or give their seat to a bot.",
    noHost: "This game has no clock, so if the host has left for good, start another table:",
    change: "Change",
    seatOf: (name) => `The seat of ${name}`,
    ownSeat: "Your seat",
    newLink: "Send a new link",
    newLinkEffect:
      "For a lost phone. They keep their cards and wins, and the old link stops working.",
    hadControls:
      "Their lost device has the host's controls. Only this device and the new link will keep them. " +
      "The spectators' link and unused invitations stop working.",
    controlsReplaced:
      "It also holds the host's controls, which every other device has now lost. The spectators' " +
      "link and any unused invitations are new too.",
    signOut: "Sign out my other devices",
    signOutEffect:
      "You keep your cards and wins. Every other device loses your seat and the host's controls, " +
      "even if you shared them. The spectators' link and any unused invitations stop working.",
    signOutNow: "Sign out",
    signedOut: "Your other devices are signed out",
    signedOutEffect: "The new links to send are under Menu, Players and links.",
    linkFor: (name) => `New link for ${name}`,
    linkEffect: "Send it to that player alone: it shows their hand.",
    seatBot: "Seat a bot",
    whichBot: "Which bot",
    inviteAnother: "Invite someone else",
    inviteAgain: "Make a new invitation",
    inviteAgainEffect: "The old invitation stops working.",
    atOnce: "It plays at once, and the invitation stops working.",
    whenTaken:
      "A game is running, and this seat resigns it. The newcomer plays from the next one, with no wins.",
    fromNextGame: "The newcomer plays from the next game, with no wins.",
    everyoneSees: "Everyone at the table sees what you choose.",
    shareControls: "Share the host's controls",
    controlsEffect:
      "Whoever opens this link can do all that you can as the host, even after you leave. " +
      "It does not show your hand.",
  },

  risks: {
    blocked: "This browser cannot save your seat.",
    inApp: "A browser inside an app may forget your seat.",
    safari: "This browser may forget your seat after 7 days away.",
  },

  share: {
    elsewhere: "Continue elsewhere",
    elsewhereEffect: {
      seat: "Open this link in another browser, or keep it. Give it to nobody: it is your seat.",
      host: "Open this link in another browser, or keep it. It holds the host's controls.",
      spectator: "Open this link in another browser to watch there.",
    },
    keepLink: "Keep a link",
    link: "Link",
    qr: "QR code of the link",
    noQr: "The QR code did not load.",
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
    online: "online",
    away: "away",
    host: "host",
    resigned: { own: "resigned", clock: "timed out", host: "removed", absent: "absent" },
    watching: "You are watching",
    youPlayNext: "You play from the next game",
    youResigned: {
      own: "You have resigned: a bot plays your cards",
      clock: "Your time ran out: a bot plays your cards",
      host: "The host took you out of this game: a bot plays your cards",
      absent: "This game went on without you. You play from the next game",
    },
    dealer: "Dealer",
    pause: "Pause the clock",
    resume: "Resume",
    paused: "The clock is paused",
    clockStartsIn: (time) => `The clock starts in ${time}`,
    startNow: "Start now",
    whatNow: "What now?",
    abort: "Stop the game",
    playing: (card) => `Playing ${card}…`,
    taking: "Taking the pile…",
    resignationWaits: "Your resignation is waiting for the server. Keep this page open.",
    pressWaits: "The server has not answered yet. The page keeps trying.",
    emptyLog: "Nobody has moved yet.",
    rewound: "The server went back to an earlier point of the game.",
    controlsLost:
      "The host's controls were replaced on another device, so you no longer have them.",
    linkPartlyWrong: "Part of this link is wrong or out of date, so that part was not used.",
    nextBegun: (outcome) => `A new game has begun.${outcome ? ` Last game: ${outcome}` : ""}`,
    yourTurn: "Your turn",
    lead: "Your turn: lead any card",
    follow: (ranks) => `Your turn: play ${ranks}`,
    jokerOrTake: "Your turn: play a joker or take the pile",
    mustTake: "Your turn: nothing follows",
    theirTurn: (name) => `${name} to play`,
    waitingFor: (name) => `Waiting for ${name} to join`,
    secondsLeft: (number) => `${count(number, "second")} left`,
    onBank: "time bank",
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
    byClock: {
      played: (name, card) => `Time is up: the ${card} is played for ${name ?? "you"}.`,
      took: (name, number) => `Time is up. Kosyak! ${name ?? "Your hand"} gets ${cards(number)}.`,
    },
    you: "you",
    standIn: (name) => (name ? `The bot for ${name}` : "The bot in your seat"),
    resigned: {
      absent: (name) => `The game goes on without ${name ?? "you"}.`,
      own: (name) => `${name ? `${name} resigns` : "You resign"}.`,
      clock: (name) => `Time ran out: ${name ? `${name} is` : "you are"} out.`,
      host: (name) => `${name ? `${name} is` : "You are"} out of this game.`,
    },
    joined: (name) => `${name ? `${name} joins` : "You join"} the table.`,
    replaced: (name) =>
      name ? `The host made a new link for ${name}.` : "Your seat has a new link.",
    changed: (number) => `The host changed who has seat ${number}.`,
    opened: (number) => `The host made a new invitation for seat ${number}.`,
    given: (number, name) => `The host gave seat ${number} to ${name}.`,
    openedNext: (name) => `The host invites someone new in place of ${name}.`,
    givenNext: (name, newcomer) => `The host replaces ${name} with ${newcomer} from the next game.`,
    clockStarted: "The clock starts.",
    clockStopped: "The clock is paused.",
    clockResumed: "The clock is running again.",
    waitResumed: "The wait for latecomers goes on.",
    startedWithout: (names) => `The clock starts without ${names}.`,
    discarded: "The pile is discarded.",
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
    abortCauses: {
      ABORT_CAUSE_HOST: "The host ended the game early.",
      ABORT_CAUSE_IDLE: "Nobody moved for too long, so the game was stopped.",
      ABORT_CAUSE_FAULT: "A bot failed, so the game was stopped.",
      ABORT_CAUSE_NO_OPPONENT: "A player took no part, so the game does not count.",
    },
    youResigned: {
      own: "You resigned.",
      clock: "Your time ran out.",
      host: "The host took you out of this game.",
      absent: "This game went on without you. You play from the next game.",
    },
    oneResigned: {
      own: (name) => `${name} resigned.`,
      clock: (name) => `${name} ran out of time.`,
      host: (name) => `The host took ${name} out of this game.`,
      absent: (name) => `${name} did not come in time.`,
    },
    resignedHandOut: (name) =>
      `A bot played out ${name ? `the resigned hand of ${name}` : "your hand"}. ` +
      "Of the others, the fewest cards win.",
    otherReason: "The game is over.",
    columns: ["Player", "Cards left", "Wins"],
    again: "Play again",
    review: "Review",
    dealNow: "Deal now",
    decline: "Decline",
    withdraw: "Withdraw",
    declined: (names) => `Declined: ${names}.`,
    ready: (names) => `Ready to play again: ${names}.`,
    awaited: (names) => `Waiting for ${names}.`,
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
    here: "At this table",
    dealer: (name) => `${name ? `${name} is` : "You are"} the dealer.`,
    clock: (time, bank, wait) =>
      `Each move gets ${time}. ` +
      (bank ? `A slower one draws on the player's time bank of ${bank} a game. ` : "") +
      `The clock starts once everyone is here${wait ? `, or after ${wait}` : ""}.`,
    timeouts: (number) =>
      `Whoever runs out of time${number > 1 ? ` ${number} times in a row` : ""} is out of the game.`,
    usual: "There are no house rules.",
    options: {
      jokerOptional: () => "A joker need not be played.",
      jokerAnyRank: () => "A joker may stand for any rank.",
      deadlockCircles: (number) => `A deadlock takes ${count(number, "circle")}.`,
      turnLimit: (number) => `The limit is ${count(number, "turn")}.`,
    },
    unknownOption: (name) => `The house rule “${name}” is in force.`,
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
        "With a time limit, the server moves for you when it runs out. Each table sets how many " +
          "missed moves in a row put you out of that game.",
      ],
      ["Keyboard", "Arrow keys move along your hand, and Enter plays a card."],
    ],
  },

  review: {
    title: "Review of a game",
    choose: "Review a saved game",
    back: "Back",
    save: "Save",
    hands: "All hands",
    step: "Move",
    first: "To the deal",
    previous: "Previous move",
    next: "Next move",
    last: "To the end",
    cannotOpen: "This file cannot be reviewed",
    problems: {
      tooLarge: () => "It is too large to be a game's record.",
      notText: () => "It is not text in UTF-8 or UTF-16.",
      notRecord: () => "It is not the record of a Kosyak game.",
      notJson: () => "The record is cut off or damaged. Save it again.",
      newer: () => "A newer version of Kosyak wrote this record.",
      damaged: () => "Part of the record is missing or damaged.",
      illegal: (step) => `Move ${step} of the record breaks the rules.`,
      falseResult: () => "The record's result does not follow from its moves.",
    },
  },

  problems: {
    reasons: {
      badLink: "This link is incomplete. Ask for it again, and copy all of it.",
      noPlace:
        "This address works only in the browser that it came from. There, choose Menu and " +
        "Continue elsewhere.",
      usedInvitation:
        "This invitation is used up or wrong. If you took the seat in another browser, choose Menu " +
        "and Continue elsewhere there. If a friend took it, try the other invitation in your chat, " +
        "or ask the host for a new one.",
      hasSeat: "This link is wrong or used up. You have a seat here.",
      seatTakenBack:
        "The host has given your seat to someone else, or has made a new link for it. To play on, " +
        "ask the host for a link.",
      linkReplaced: "The host has replaced this link. Ask for the new one.",
      seriesOver: "This table's last game was deleted, so its series is over.",
      GAME_NOT_FOUND: "The server has no such game. It may have been deleted.",
      BAD_TOKEN: "This link is wrong, or the host has replaced it. Ask for a new one.",
      NOT_ALLOWED: "This link does not allow that.",
      INVALID_REQUEST: "The server did not accept that. Check what you typed, or reload the page.",
      LIMIT_REACHED: "The server is too busy. Try again later.",
      GAME_OVER: "The game is already over.",
      GAME_NOT_OVER: "The game is not over yet.",
      INTERNAL: "The server has failed. Try again.",
    },
    refused: (code) => `The server refused (${code}).`,
    ownFault: "This page has failed. Reload it.",
  },
};
