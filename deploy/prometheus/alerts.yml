# Alerts on the metrics of `sluice web`. The thresholds suit a cluster of some size; adjust them.
groups:
  - name: sluice
    rules:
      - alert: SluiceMetricsMissing
        expr: up{job="sluice"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: sluice web cannot be scraped, so no other alert can fire.

      - alert: SluiceControllerDown
        expr: sluice_controller_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: No controller answers. Jobs run on, but none starts. See scontrol show controllers.

      - alert: SluiceControllerRestarting
        expr: changes(sluice_controller_start_time_seconds[30m]) > 2
        labels: { severity: warning }
        annotations:
          summary: Control has begun anew {{ $value }} times in half an hour. See the controllers' logs.

      - alert: SluiceStoreFailing
        expr: sluice_store_failing == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The controller cannot write its store, and refuses changes. Is the disk full?

      - alert: SluiceCommitsSlow
        expr: histogram_quantile(0.99, rate(sluice_commit_seconds_bucket[10m])) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: One commit in a hundred takes over half a second, and every sbatch waits for one.

      - alert: SluiceControllerBusy
        expr: >
          rate(sluice_request_seconds_sum[10m]) + rate(sluice_scheduler_pass_seconds_sum[10m]) > 0.8
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The controller has little time to spare. sdiag shows whose requests take it.

      - alert: SluiceSchedulerSlow
        expr: histogram_quantile(0.99, rate(sluice_scheduler_pass_seconds_bucket[10m])) > 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: One pass of the scheduler in a hundred takes over a second.

      - alert: SluiceStandbyBehind
        expr: sluice_standby_in_step == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The standby is not in step, and so cannot take over.

      - alert: SluiceWitnessDown
        expr: sluice_witness_up == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The witness is out of touch, so the loss of either controller stops the cluster.

      - alert: SluiceNodesOutOfService
        expr: >
          sum without (state) (sluice_partition_nodes{state=~"down|drained"})
          / sum without (state) (sluice_partition_nodes) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the nodes of {{ $labels.partition }} are down or
            drained. sinfo -R tells why.

      - alert: SluiceJobsLostToNodes
        expr: increase(sluice_jobs_ended_total{state="node_fail"}[1h]) > 5
        labels: { severity: warning }
        annotations:
          summary: Failing nodes have ended several jobs in the last hour.

      - alert: SluiceLongWait
        expr: sluice_partition_longest_wait_seconds > 3 * 86400
        for: 1h
        labels: { severity: info }
        annotations:
          summary: A job has waited over three days for room in {{ $labels.partition }}. Ask sluice why.
