"""What the server and the SDK share: the rules, bots, records and the generated contract."""
