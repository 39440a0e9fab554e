"""What the doors share: callers' addresses, and the limits on connections and slow callers."""
