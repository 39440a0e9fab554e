# For `promtool test rules`: a healthy server raises no alert, and one in trouble raises each.
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - { series: 'kosyak_store_up{instance="well"}', values: 1x20 }
      - { series: 'kosyak_refusals_total{instance="well", reason="INTERNAL"}', values: 0x20 }
      - { series: 'kosyak_refusals_total{instance="well", reason="BAD_TOKEN"}', values: 0+9x20 }
      - { series: 'kosyak_commit_seconds_bucket{instance="well", le="0.01"}', values: 0+99x20 }
      - { series: 'kosyak_commit_seconds_bucket{instance="well", le="+Inf"}', values: 0+99x20 }
      - { series: 'kosyak_event_loop_lag_seconds_bucket{instance="well", le="0.01"}', values: 0+99x20 }
      - { series: 'kosyak_event_loop_lag_seconds_bucket{instance="well", le="+Inf"}', values: 0+99x20 }
      - { series: 'kosyak_shed_total{instance="well"}', values: 0+5x20 }
      - { series: 'kosyak_trouble_total{instance="well", cause="any"}', values: 0x10 30x9 }
      - { series: 'kosyak_store_up{instance="ill"}', values: 0x20 }
      - { series: 'kosyak_refusals_total{instance="ill", reason="INTERNAL"}', values: 0x15 1x4 }
      - { series: 'kosyak_commit_seconds_bucket{instance="ill", le="1"}', values: 0+99x20 }
      - { series: 'kosyak_commit_seconds_bucket{instance="ill", le="+Inf"}', values: 0+99x20 }
      - { series: 'kosyak_event_loop_lag_seconds_bucket{instance="ill", le="1"}', values: 0+99x20 }
      - { series: 'kosyak_event_loop_lag_seconds_bucket{instance="ill", le="+Inf"}', values: 0+99x20 }
      - { series: 'kosyak_shed_total{instance="ill"}', values: 0+600x20 }
      - { series: 'kosyak_trouble_total{instance="ill", cause="any"}', values: 0+30x20 }
    promql_expr_test:
      - expr: count by (instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: [{ labels: '{instance="ill"}', value: 6 }]
