"""What a flood costs a bystander. Importing the two lists of floods fills `FLOODS`."""

from benchmarks.floods import at_the_ports, of_work
from benchmarks.floods.harness import FLOODS, MOST_MIB, MOST_SLOWDOWN, measure

__all__ = ["FLOODS", "MOST_MIB", "MOST_SLOWDOWN", "at_the_ports", "measure", "of_work"]
