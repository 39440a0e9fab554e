"""The trained networks that are shipped beside this file."""

from functools import cache
from importlib.resources import files

import numpy as np

from kosyak.bots.strong_play.features import Floats


@cache
def weights_of(network: str) -> dict[str, Floats]:
    with (files(__package__) / f"{network}.npz").open("rb") as file:
        return {name: array.astype(np.float32) for name, array in np.load(file).items()}
