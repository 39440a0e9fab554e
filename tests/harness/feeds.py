"""Reading the results and the waiting turns as far as they go."""

from contextlib import aclosing

from kosyak.v1 import kosyak_pb2 as pb
from tests.harness.api import API_KEY


async def read_feed(api, after=""):
    """The entries up to the first heartbeat."""
    entries, request = [], pb.StreamResultsRequest(after_cursor=after)
    async with aclosing(api.stream(request, API_KEY)) as stream:
        async for message in stream:
            if not message.entries:
                return entries
            entries += message.entries
    raise AssertionError("the feed ended")


async def read_waiting(api, after="", **filters):
    """The summaries by their games' ids, and the cursor."""
    games = {}
    while True:
        page = await api.call(pb.PollWaitingGamesRequest(after_cursor=after, **filters), API_KEY)
        games.update((game.game_id, game) for game in page.games)
        after = page.cursor
        if not page.games:
            return games, after
