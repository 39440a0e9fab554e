"""A portal for gunicorn, whose clients are made, and used, before its workers are forked."""

import asyncio
import os

from kosyak.bots import greedy
from kosyak_client import AsyncClient, Bot, Client, Rules

ADDRESS, KEY = os.environ["SERVER"], os.environ["KEY"]
client, async_client = Client(ADDRESS, api_key=KEY), AsyncClient(ADDRESS, api_key=KEY)
client.list_bots()
asyncio.run(async_client.list_bots())
waiting = []


def app(environ, start_response):
    start_response("200 OK", [])
    return [str(_answer(*environ["PATH_INFO"].split("/")[1:])).encode()]


def _answer(action, player=""):
    match action:
        case "poll":
            waiting.append(player)
            return len(client.poll_waiting_games(player_id=player, wait=60).games)
        case "poll-alone":
            with Client(ADDRESS, api_key=KEY) as own:
                own.list_bots()
                waiting.append(player)
                return len(own.poll_waiting_games(player_id=player, wait=60).games)
        case "waiting":
            return len(waiting)
        case "seat":
            return client.create_game(["Аня", "Борис"], player_ids=[player, ""], dealer=1).game_id
        case "play":
            table = client.create_game(["Аня", Bot("greedy")], rules=Rules(turn_limit=6))
            return table.seat(0).run(greedy).reason
        case "play-async":  # As Flask and Django run an async view.
            return asyncio.run(_play())


async def _play():
    table = await async_client.create_game(["Аня", Bot("greedy")], rules=Rules(turn_limit=6))
    return (await table.seat(0).run(greedy)).reason
