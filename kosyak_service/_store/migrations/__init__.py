"""The stored format, and the way to it from each earlier one."""
