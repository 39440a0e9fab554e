# Prometheus alert rules.
groups:
  - name: kosyak
    rules:
      - alert: KosyakStoreDown
        expr: kosyak_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The server cannot write to its store.
          description: >-
            Read the cause in the `store failed` log line. Free some disk or bring the database
            back, and the server recovers. If a newer release has migrated the store, stop this one.

      - alert: KosyakFaults
        expr: increase(kosyak_refusals_total{reason="INTERNAL"}[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: Calls have met a fault in the server.
          description: >-
            Read the `fault` log lines. If they all name one game, it is damaged, and its host can
            delete it. Otherwise they show a bug.

      - alert: KosyakSlowCommits
        expr: histogram_quantile(0.99, rate(kosyak_commit_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: One commit in a hundred takes over 250 ms.
          description: >-
            Look at the database's disk, its locks and the network to it.

      - alert: KosyakOverloaded
        expr: histogram_quantile(0.9, rate(kosyak_event_loop_lag_seconds_bucket[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The server's core is too busy to answer promptly.
          description: >-
            Give the server a whole core, or add a replica.

      - alert: KosyakShedding
        expr: rate(kosyak_shed_total[5m]) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The server keeps turning work away.
          description: >-
            The `limit` label says which work. Slow down the caller who sends it, raise that limit if
            it has a flag, or add a replica.

      - alert: KosyakTurnsRunLong
        expr: sum without (cause) (rate(kosyak_trouble_total[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The server keeps reporting trouble, so turns keep being extended.
          description: >-
            Read the cause in the `turns may run long` log lines. If calls wait, this server is
            flooded or overloaded, so put a proxy in front or add a replica. If commits wait or
            heartbeats are missed, look at the database and the network to it.
