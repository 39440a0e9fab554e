"""What Kosyak's own packages share with each other. It is not for users, and may change freely."""
