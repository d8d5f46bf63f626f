# For promtool. rules.yaml is the spec of alerts.yaml, which monitoring_test.go writes beside a copy of this file.
# An entry with no exp_alerts expects silence.
rule_files: [rules.yaml]
tests:
  # The leader changes on the way.
  - interval: 1m
    input_series:
      - {series: 'flint_revocations_outstanding{namespace="agents",kind="FlintDaemon",name="main",pod="a"}', values: 0 1 0 2 2 stale}
      - {series: 'flint_revocations_outstanding{namespace="agents",kind="FlintDaemon",name="main",pod="b"}', values: _ _ _ _ _ 2 2 0}
    alert_rule_test:
      - {alertname: FlintRevocationNotLanded, eval_time: 1m}
      - {alertname: FlintRevocationNotLanded, eval_time: 4m}
      - {alertname: FlintRevocationNotLanded, eval_time: 7m}
      - alertname: FlintRevocationNotLanded
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: agents, kind: FlintDaemon, name: main}
            exp_annotations:
              summary: A revoked tool may still have its grant.
              description: FlintDaemon agents/main may still hold 2 revoked grant(s). Run kubectl flint doctor -n agents, or deny on the daemon itself.
  - interval: 1m
    input_series:
      - {series: 'flint_daemon_up{namespace="agents",daemon="main"}', values: 1 0x10}
      - {series: 'flint_daemon_up{namespace="agents",daemon="well"}', values: 1x11}
    alert_rule_test:
      - {alertname: FlintDaemonUnreachable, eval_time: 5m}
      - alertname: FlintDaemonUnreachable
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: agents, daemon: main}
            exp_annotations:
              summary: A daemon cannot be polled, so no decision reaches it.
              description: kubectl get flintdaemon main -n agents says why.
  - interval: 1m
    input_series:
      - {series: 'flint_request_longest_wait_seconds{namespace="agents"}', values: 0+60x260}
    alert_rule_test:
      - {alertname: FlintRequestWaitingTooLong, eval_time: 4h}
      - alertname: FlintRequestWaitingTooLong
        eval_time: 4h10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: agents}
            exp_annotations:
              summary: A request has waited for more than four hours.
              description: Run kubectl flint review -n agents.
  - interval: 1m
    input_series:
      - {series: 'flint_manager_leading{pod="a"}', values: 1x10 stale}
    alert_rule_test:
      - {alertname: FlintManagerDown, eval_time: 10m}
      - {alertname: FlintManagerDown, eval_time: 15m}
      - alertname: FlintManagerDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No manager leads, or none can be scraped.
              description: Nothing is granted or revoked without one, and the other alerts are blind. Run kubectl flint doctor.
  - interval: 1m
    input_series:
      - {series: 'flint_outside_grants_revoked_total', values: 0x5 1x30}
    alert_rule_test:
      - {alertname: FlintOutsideGrantRevoked, eval_time: 5m}
      - {alertname: FlintOutsideGrantRevoked, eval_time: 30m}
      - alertname: FlintOutsideGrantRevoked
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A tool was approved on a daemon itself.
              description: Find it with kubectl get events -A --field-selector reason=OutsideGrantRevoked, and check who holds that daemon's token.
  - interval: 1m
    input_series:
      - {series: 'flint_daemon_mirrored{namespace="agents",daemon="main"}', values: 1 0x20}
    alert_rule_test:
      - {alertname: FlintDaemonNotMirrored, eval_time: 15m}
      - alertname: FlintDaemonNotMirrored
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: agents, daemon: main}
            exp_annotations:
              summary: Some of a daemon's tools have no request.
              description: kubectl describe flintdaemon main -n agents says why.
  # One failure is no alert.
  - interval: 1m
    input_series:
      - {series: 'flint_notifications_total{result="failed"}', values: 0 1x30 2+1x30}
    alert_rule_test:
      - {alertname: FlintNotificationsFailing, eval_time: 5m}
      - {alertname: FlintNotificationsFailing, eval_time: 20m}
      - alertname: FlintNotificationsFailing
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Notifications are not being delivered.
              description: kubectl get events -A --field-selector involvedObject.kind=Secret says why.
