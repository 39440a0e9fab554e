"""What `kosyak arena` and `kosyak tournament` share."""
