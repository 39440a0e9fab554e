"""The unary calls: each checks its request, has the referee rule on it, and replies."""
