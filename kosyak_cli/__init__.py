"""The `kosyak` command. Nothing here is a public Python name."""
