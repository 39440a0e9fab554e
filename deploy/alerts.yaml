# Prometheus alert rules. docs/monitoring.md says what to do about each.
groups:
  - name: kosyak
    rules:
      - alert: KosyakStoreDown
        expr: kosyak_store_up == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "The server cannot write to its store." }

      - alert: KosyakFaults
        expr: increase(kosyak_refusals_total{reason="INTERNAL"}[10m]) > 0
        labels: { severity: warning }
        annotations: { summary: "Calls have met a fault in the server." }

      - alert: KosyakSlowCommits
        expr: histogram_quantile(0.99, rate(kosyak_commit_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "One commit in a hundred takes over 250 ms." }

      - alert: KosyakOverloaded
        expr: histogram_quantile(0.9, rate(kosyak_event_loop_lag_seconds_bucket[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The server's core is too busy to answer promptly." }

      - alert: KosyakShedding
        expr: rate(kosyak_shed_total[5m]) > 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The server keeps turning work away." }

      - alert: KosyakClocksPaused
        expr: rate(kosyak_paused_seconds_total[5m]) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "Moves keep waiting, so the turn clocks keep pausing." }
