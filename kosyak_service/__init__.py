"""The Kosyak server. Run it with `kosyak serve`; only `kosyak_service.testing` is public."""
