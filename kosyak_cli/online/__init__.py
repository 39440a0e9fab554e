"""How `kosyak bot` plays on a server."""
