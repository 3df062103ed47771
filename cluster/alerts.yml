# Alerts on the metrics of `trainpace run --metrics`. Name this file under `rule_files` in prometheus.yml.
groups:
  - name: trainpace
    rules:
      - alert: TrainingStalled
        expr: trainpace_finding_active{id="stall", confidence!="possible"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The training on {{ $labels.instance }} makes no steps."

      # A node that waits for another cannot tell a hang from a long validation, so this takes longer.
      - alert: TrainingSilent
        expr: >
          trainpace_last_step_age_seconds > 1800
          and trainpace_last_step_age_seconds > 20 * trainpace_step_duration_seconds
        labels:
          severity: warning
        annotations:
          summary: "The training on {{ $labels.instance }} has made no step for half an hour."

      - alert: TrainingFailing
        expr: trainpace_finding_active{id=~"divergence|out-of-memory", confidence!="possible"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The training on {{ $labels.instance }} has the finding {{ $labels.id }}."

      - alert: TrainingHasAFault
        expr: trainpace_finding_active{id!~"stall|divergence|out-of-memory", confidence!="possible"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The training on {{ $labels.instance }} has the finding {{ $labels.id }}."

      - alert: TrainingNearItsMemoryLimit
        expr: trainpace_host_memory_used_bytes / trainpace_host_memory_limit_bytes > 0.95
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Less than 5% of the RAM is left on {{ $labels.instance }}."

      - alert: TrainingMetricsStale
        expr: trainpace_run_duration_seconds > 0 and time() - trainpace_report_timestamp_seconds > 900
        labels:
          severity: info
        annotations:
          summary: "The metrics of {{ $labels.instance }} are old: its job has ended, or is suspended."
