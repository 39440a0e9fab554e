#!/usr/bin/env bash
# A whole game from the shell, with grpcurl and jq. No proto file: the server has reflection.
# Start `kosyak serve`, then: examples/grpcurl_game.sh [HOST:PORT]
set -euo pipefail
server=${1:-localhost:50051}

call() { # METHOD TOKEN JSON
  grpcurl -plaintext -H "authorization: Bearer $2" -d "$3" "$server" "kosyak.v1.KosyakService/$1"
}

created=$(call CreateGame "${KOSYAK_API_KEY:-}" '{"players": [{"name": "shell"}, {"bot": "greedy"}]}')
token=$(jq -r '.seat_tokens[0]' <<<"$created")

# Each view in which we are to move becomes one line: the method, then its request.
# Sending a move twice is harmless, because it names its turn.
call StreamEvents "$token" "$(jq '.game | {game_id}' <<<"$created")" |
  jq --unbuffered -r '.game // empty |
    if .result then "Over \(.result | {reason, winners})"
    elif .legal_plays then "Play \({game_id, turn} + .legal_plays[0])"
    elif .can_pass then "Pass \({game_id, turn})"
    else empty end' |
  while read -r method request; do
    echo "$method $request"
    [ "$method" = Over ] || call "$method" "$token" "$request" >/dev/null
  done
