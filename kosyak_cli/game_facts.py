"""What `kosyak games` says about a game, to a program and to a person."""

from dataclasses import asdict
from datetime import datetime, timedelta

from kosyak.engine import Result
from kosyak.internal.terminal import printable
from kosyak_cli.table.names import seat_names
from kosyak_client import GameSummary, GameView, HostData


def summary_as_json(game: GameSummary) -> dict[str, object]:
    return {
        **_shared_json(game, game),
        "create_time": _iso(game.create_time),
        "end_time": _iso(game.end_time),
        "wins": [seat.wins for seat in game.seats],
        "departures": [seat.departure for seat in game.seats],
        "viewer_seat": game.viewer_seat,
    }


def view_as_json(game: GameView, host_data: HostData) -> dict[str, object]:
    return {
        **_shared_json(game, host_data),
        "commitment": game.commitment,
        "seed": game.seed,
        "card_counts": game.card_counts,
        "resigned": sorted(game.resigned),
        "wins": game.wins,
        "next_game_id": game.next_game_id,
        "next_game_policy": game.next_game_policy,
        "next_players": [player and asdict(player) for player in game.next_players],
        "departures": game.departures,
        "connected": sorted(game.connected),
        "wants_next": sorted(game.wants_next),
        "declines_next": sorted(game.declines_next),
        "clock_stopped": game.clock_stopped,
        "turn_timeout": _seconds(game.turn_timeout),
        "time_bank": _seconds(game.time_bank),
        "time_banks_left": list(map(_seconds, game.time_banks_left)),
        "resign_after_timeouts": game.resign_after_timeouts,
    }


def summary_heading(first: GameSummary) -> str:
    return f"{'GAME':{len(first.game_id)}}  {'CREATED (UTC)':16}  {'STATE':11}  PLAYERS (* won)"


def summary_line(game: GameSummary) -> str:
    winners = game.result.winners if game.result else ()
    players = ", ".join(
        name + "*" * (seat in winners) for seat, name in enumerate(seat_names(game.players))
    )
    state = game.result.reason if game.result else "live"
    line = f"{game.game_id}  {game.create_time:%Y-%m-%d %H:%M}  {state:11}  {players}"
    return printable(f"{line}  {_labels(game)}".rstrip())


def view_lines(game: GameView, host_data: HostData) -> list[str]:
    names = seat_names(game.players)
    facts = {
        "game": game.game_id,
        "table": f"{game.table_id}, game {game.number}",
        "next game": game.next_game_id,
        "state": _state(game, names),
        "clock": _clock(game),
        "deadline": "the clock is stopped" if game.clock_stopped else _iso(game.turn_deadline),
        "clock from": _iso(game.show_up_deadline),
        "rules": " ".join(f"{rule}={value}".lower() for rule, value in asdict(game.rules).items()),
        "deal": game.deal_kind,
        "commitment": game.commitment,
        "seed": game.seed,
        "labels": _labels(host_data),
    }
    for seat, player in enumerate(game.players):
        player_id = host_data.player_ids[seat] if host_data.player_ids else ""
        heir, bank = game.next_players[seat], game.time_banks_left[seat]
        notes = (
            player.name,
            player.bot and f"bot {player.bot}",
            player_id and f"id {player_id}",
            "open" * player.open,
            (game.departures[seat] or "").replace("_", " "),
            "connected" * (seat in game.connected),
            "wants a rematch" * (seat in game.wants_next),
            "declines a rematch" * (seat in game.declines_next),
            f"cards {game.card_counts[seat]}",
            f"wins {game.wins[seat]}",
            "" if bank is None else f"bank {bank.total_seconds():.0f} s",
            f"next game: {heir.name or heir.bot or 'someone else'}" if heir else "",
        )
        facts[f"seat {seat}"] = ", ".join(filter(None, notes))
    return [printable(f"{topic:10}  {fact}") for topic, fact in facts.items() if fact]


def _shared_json(game: GameSummary | GameView, host: GameSummary | HostData) -> dict[str, object]:
    return {
        "game_id": game.game_id,
        "table_id": game.table_id,
        "number": game.number,
        "state": "finished" if game.result else "live",
        "players": [asdict(player) for player in game.players],
        "labels": dict(host.labels),
        "player_ids": host.player_ids,
        "result": game.result and _result_as_json(game.result),
        "abort_cause": game.abort_cause,
        "rules": game.rules and asdict(game.rules),
        "deal_kind": game.deal_kind,
        "turn": game.turn,
        "seat_to_move": game.seat_to_move,
        "turn_deadline": _iso(game.turn_deadline),
        "show_up_deadline": _iso(game.show_up_deadline),
    }


def _result_as_json(result: Result) -> dict[str, object]:
    hands = [" ".join(hand) for hand in result.hands]
    return {"reason": result.reason, "winners": result.winners, "hands": hands}


def _state(game: GameView, names: list[str]) -> str:
    if game.result is None:
        mover = "nobody" if game.seat_to_move is None else names[game.seat_to_move]
        return f"live, turn {game.turn}, {mover} to move"
    if game.abort_cause:
        return f"ABORTED ({game.abort_cause}) on turn {game.turn}"
    winners = ", ".join(names[seat] for seat in game.result.winners) or "nobody"
    return f"{game.result.reason} after {game.turn - 1} moves, won by {winners}"


def _clock(game: GameView) -> str:
    notes = (
        game.turn_timeout and f"turn {game.turn_timeout.total_seconds():.10g} s",
        game.time_bank and f"bank {game.time_bank.total_seconds():.10g} s",
        game.resign_after_timeouts and f"timeouts to resign {game.resign_after_timeouts}",
    )
    return ", ".join(str(note) for note in notes if note)


def _labels(host: GameSummary | HostData) -> str:
    return " ".join(f"{key}={value}" for key, value in sorted(host.labels.items()))


def _seconds(length: timedelta | None) -> float | None:
    return None if length is None else length.total_seconds()


def _iso(time: datetime | None) -> str | None:
    return time.isoformat(timespec="seconds") if time else None
