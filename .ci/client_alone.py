"""Takes the Pythons of environments that have only kosyak-client, and plays a game from each."""

import subprocess
import sys

from kosyak_service.testing import running_server

PROGRAM = """
import importlib, importlib.metadata, sys
from kosyak.records import Record
from kosyak_client import Bot, Client, Seat

packages = {each.name for each in importlib.metadata.distributions()} - {"pip", "setuptools"}
assert "kosyak-client" in packages and len(packages) <= 6, packages
for file in importlib.metadata.files("kosyak-client"):
    if file.suffix == ".py" and file.stem != "web":
        importlib.import_module(".".join(file.with_suffix("").parts).removesuffix(".__init__"))
with Client(sys.argv[1]) as client:
    seat = client.create_game(["Аня", Bot("greedy")]).seat(0)
    result = seat.run(lambda view: view.legal_moves[0])
    assert Record.from_json(seat.export()).result == result
try:
    Seat.connect(f"http://localhost/#seat/{seat.game_id}/{seat.token}")
except ModuleNotFoundError as error:
    assert "kosyak-client[web]" in str(error)
else:
    sys.exit("the extra for browser links came unasked")
print(*sorted(packages), result.reason)
"""

with running_server() as server:
    for python in sys.argv[1:]:
        # Isolated, so that it cannot import from the clone.
        subprocess.run([python, "-I", "-c", PROGRAM, server.address], check=True, timeout=300)
