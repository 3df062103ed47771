# For `promtool test rules`.
rule_files: [../../cluster/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'trainpace_finding_active{instance="a", id="stall", confidence="measured"}'
        values: 1x15
      - series: 'trainpace_finding_active{instance="b", id="stall", confidence="possible"}'
        values: 1x15
      - series: 'trainpace_finding_active{instance="a", id="straggler", confidence="likely"}'
        values: 1x15
      - series: 'trainpace_finding_active{instance="b", id="divergence", confidence="likely"}'
        values: 1x15
      - series: 'trainpace_last_step_age_seconds{instance="b"}'
        values: 0+60x40
      - series: 'trainpace_step_duration_seconds{instance="b"}'
        values: 2x40
      - series: 'trainpace_host_memory_used_bytes{instance="a"}'
        values: 90+1x15
      - series: 'trainpace_host_memory_limit_bytes{instance="a"}'
        values: 100x15
      - series: 'trainpace_run_duration_seconds{instance="a"}'
        values: 60x20
      - series: 'trainpace_report_timestamp_seconds{instance="a"}'
        values: 60x20
    alert_rule_test:
      - {eval_time: 5m, alertname: TrainingHasAFault}
      - {eval_time: 5m, alertname: TrainingNearItsMemoryLimit}
      - {eval_time: 15m, alertname: TrainingSilent}
      - {eval_time: 15m, alertname: TrainingMetricsStale}
      - eval_time: 5m
        alertname: TrainingStalled
        exp_alerts:
          - exp_labels: {instance: a, id: stall, confidence: measured, severity: critical}
            exp_annotations: {summary: The training on a makes no steps.}
      - eval_time: 5m
        alertname: TrainingFailing
        exp_alerts:
          - exp_labels: {instance: b, id: divergence, confidence: likely, severity: critical}
            exp_annotations: {summary: The training on b has the finding divergence.}
      - eval_time: 12m
        alertname: TrainingHasAFault
        exp_alerts:
          - exp_labels: {instance: a, id: straggler, confidence: likely, severity: warning}
            exp_annotations: {summary: The training on a has the finding straggler.}
      - eval_time: 12m
        alertname: TrainingNearItsMemoryLimit
        exp_alerts:
          - exp_labels: {instance: a, severity: warning}
            exp_annotations: {summary: Less than 5% of the RAM is left on a.}
      - eval_time: 18m
        alertname: TrainingMetricsStale
        exp_alerts:
          - exp_labels: {instance: a, severity: info}
            exp_annotations: {summary: "The metrics of a are old: its job has ended, or is suspended."}
      - eval_time: 35m
        alertname: TrainingSilent
        exp_alerts:
          - exp_labels: {instance: b, severity: warning}
            exp_annotations: {summary: The training on b has made no step for half an hour.}
