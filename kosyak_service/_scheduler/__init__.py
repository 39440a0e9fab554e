"""What the server does by itself: bots, turn clocks, expiry and retention."""
