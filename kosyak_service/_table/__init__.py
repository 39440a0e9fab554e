"""A table, its game and its keys as frozen values, and the rulings on them. No I/O."""
