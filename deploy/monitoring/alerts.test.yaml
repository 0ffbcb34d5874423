# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: two replicas that show one storm raise one alert
    interval: 1m
    input_series:
      - { series: 'noopgate_open_incidents{kind="storm",client="ack",instance="a"}', values: 0 1 }
      - { series: 'noopgate_open_incidents{kind="storm",client="ack",instance="b"}', values: 0 1 }
    alert_rule_test:
      - { alertname: NoopgateReconcileStorm, eval_time: 0m }
      - alertname: NoopgateReconcileStorm
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, kind: storm, client: ack }
            exp_annotations:
              summary: ack is flooding a cloud API
              description: Run `noopgate incidents --kind storm`, or open /incidents?kind=storm.
              runbook_url: docs/runbook.md#noopgatereconcilestorm

  - name: a loop alerts after an hour, and an old incident of another kind does not
    interval: 1m
    input_series:
      - { series: 'noopgate_incident_age_seconds{kind="noop_loop",client="ack"}', values: 0+60x70 }
      - { series: 'noopgate_incident_age_seconds{kind="fight",client="ack"}', values: 9000+60x70 }
    alert_rule_test:
      - { alertname: NoopgateLastingLoop, eval_time: 60m }
      - alertname: NoopgateLastingLoop
        eval_time: 61m
        exp_alerts:
          - exp_labels: { severity: warning, kind: noop_loop, client: ack }
            exp_annotations:
              summary: ack has been in a noop_loop for over an hour
              description: Run `noopgate incidents --kind noop_loop`, or open /incidents?kind=noop_loop.
              runbook_url: docs/runbook.md#noopgatelastingloop

  - name: each kind of incident fires its own alert, and only while it is open
    interval: 1m
    input_series:
      - { series: 'noopgate_open_incidents{kind="fight",client="ack"}', values: 1 0 0 0 }
      - { series: 'noopgate_open_incidents{kind="held_change",client="ack"}', values: 0 1 0 0 }
      - { series: 'noopgate_open_incidents{kind="risky_change",client="ack"}', values: 0 0 1 0 }
      - { series: 'noopgate_open_incidents{kind="stalled_repair"}', values: 0 0 0 1 }
    alert_rule_test:
      - { alertname: NoopgateFight, eval_time: 1m }
      - { alertname: NoopgateHeldChange, eval_time: 2m }
      - { alertname: NoopgateRiskyChange, eval_time: 3m }
      - { alertname: NoopgateStalledRepair, eval_time: 0m }
      - alertname: NoopgateFight
        eval_time: 0m
        exp_alerts:
          - exp_labels: { severity: warning, kind: fight, client: ack }
            exp_annotations:
              summary: ack and another writer keep undoing each other
              description: Run `noopgate incidents --kind fight`, or open /incidents?kind=fight.
              runbook_url: docs/runbook.md#noopgatefight
      - alertname: NoopgateHeldChange
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical, kind: held_change, client: ack }
            exp_annotations:
              summary: A destructive change by ack waits for approval
              description: Run `noopgate incidents --kind held_change`, or open /incidents?kind=held_change.
              runbook_url: docs/runbook.md#noopgateheldchange
      - alertname: NoopgateRiskyChange
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, kind: risky_change, client: ack }
            exp_annotations:
              summary: A risky change by ack went through
              description: Run `noopgate incidents --kind risky_change`, or open /incidents?kind=risky_change.
              runbook_url: docs/runbook.md#noopgateriskychange
      - alertname: NoopgateStalledRepair
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, kind: stalled_repair }
            exp_annotations:
              summary: A dead machine is not being replaced
              description: Run `noopgate incidents --kind stalled_repair`, or open /incidents?kind=stalled_repair.
              runbook_url: docs/runbook.md#noopgatestalledrepair

  - name: the guards on data and on clients have alerts of their own
    interval: 1m
    input_series:
      - { series: 'noopgate_guard_objections_total{guard="protected_delete",action="held"}', values: 0 0 1x130 }
      - { series: 'noopgate_guard_objections_total{guard="mass_deletes",action="flagged"}', values: 0 0 9x130 }
      - { series: noopgate_client_freezes, values: 1x130 }
      - { series: noopgate_holds_loaded, values: 0x6 1x120 }
    alert_rule_test:
      - { alertname: NoopgateProtectedDelete, eval_time: 1m }
      - { alertname: NoopgateMassDeletes, eval_time: 20m }
      - { alertname: NoopgateClientFrozen, eval_time: 1h }
      - { alertname: NoopgateHoldsNotLoaded, eval_time: 8m }
      - alertname: NoopgateProtectedDelete
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, guard: protected_delete, action: held }
            exp_annotations:
              summary: The delete of a protected cluster or of its data was held
              description: Run `noopgate incidents` to see which one, and who sent it.
              runbook_url: docs/runbook.md#noopgateprotecteddelete
      - alertname: NoopgateMassDeletes
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, guard: mass_deletes, action: flagged }
            exp_annotations:
              summary: A client is deleting many resources, and its deletes are flagged
              description: Run `noopgate incidents` to see which client, and `noopgate freeze --client NAME` to stop it.
              runbook_url: docs/runbook.md#noopgatemassdeletes
      - alertname: NoopgateClientFrozen
        eval_time: 2h1m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A client has been frozen for two hours
              description: Run `noopgate freeze` to see which one, and who froze it.
              runbook_url: docs/runbook.md#noopgateclientfrozen
      - alertname: NoopgateHoldsNotLoaded
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A replica has not loaded the holds, and refuses guarded deletes
              description: It has not reached the shared store since it started. Its log says why.
              runbook_url: docs/runbook.md#noopgateholdsnotloaded

  - name: a quota alerts when it stays nearly spent
    interval: 1m
    input_series:
      - { series: 'noopgate_quota_used_ratio{provider="aws",quota="EC2 reads"}', values: 1 0.5 0.9x9 }
    alert_rule_test:
      - { alertname: NoopgateQuotaNearlySpent, eval_time: 6m }
      - alertname: NoopgateQuotaNearlySpent
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: warning, provider: aws, quota: EC2 reads }
            exp_annotations:
              summary: EC2 reads (aws) is 90% spent
              description: The dashboard's overview shows the account and the top talkers.
              runbook_url: docs/runbook.md#noopgatequotanearlyspent

  - name: noopgate is down only when no replica is up
    interval: 1m
    input_series:
      - { series: 'up{job="noopgate",instance="a"}', values: 0x10 }
      - { series: 'up{job="noopgate",instance="b"}', values: 1x5 stale }
    alert_rule_test:
      - { alertname: NoopgateDown, eval_time: 7m }
      - alertname: NoopgateDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No noopgate is up
              description: The controllers behind it cannot reach their clouds.
              runbook_url: docs/runbook.md#noopgatedown

  - name: the authority alerts in its last two weeks
    interval: 1m
    input_series:
      - { series: noopgate_ca_expiry_timestamp_seconds, values: 1210800x40 } # 14 days and 20 minutes
    alert_rule_test:
      - { alertname: NoopgateCAExpiring, eval_time: 20m }
      - alertname: NoopgateCAExpiring
        eval_time: 31m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: noopgate's certificate authority expires within two weeks
              description: Once it has, calls are tunnelled unguarded, and noopgate will not start again.
              runbook_url: docs/runbook.md#noopgatecaexpiring

  - name: one failed handshake is no alert, and one a minute is
    interval: 1m
    input_series:
      - series: 'noopgate_handshake_failures_total{side="client",reason="untrusted"}'
        values: 0 1x9 2+1x15
    alert_rule_test:
      - { alertname: NoopgateHandshakesFailing, eval_time: 10m }
      - alertname: NoopgateHandshakesFailing
        eval_time: 22m
        exp_alerts:
          - exp_labels: { severity: warning, side: client, reason: untrusted }
            exp_annotations:
              summary: TLS handshakes fail on the client side (untrusted)
              description: Those calls never reach the cloud. The log names the client and the host.
              runbook_url: docs/runbook.md#noopgatehandshakesfailing

  - name: a lost store and a refused policy alert after five minutes
    interval: 1m
    input_series:
      - { series: 'noopgate_store_available{instance="a"}', values: 1 0x9 }
      - { series: 'noopgate_policy_stale{instance="a"}', values: 0 1x9 }
    alert_rule_test:
      - { alertname: NoopgateStoreUnavailable, eval_time: 5m }
      - { alertname: NoopgatePolicyStale, eval_time: 5m }
      - alertname: NoopgateStoreUnavailable
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: a cannot save its state
              description: Known holds stay, but loops may reach the cloud again.
              runbook_url: docs/runbook.md#noopgatestoreunavailable
      - alertname: NoopgatePolicyStale
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: a refused its new policy file
              description: It runs on the last good one, and would not start with this one.
              runbook_url: docs/runbook.md#noopgatepolicystale

  - name: lasting doubt alerts, unless a lost store explains it
    interval: 1m
    input_series:
      - { series: 'noopgate_store_in_doubt{instance="a"}', values: 1x15 }
      - { series: 'noopgate_store_available{instance="a"}', values: 1x15 }
      - { series: 'noopgate_store_in_doubt{instance="b"}', values: 1x15 }
      - { series: 'noopgate_store_available{instance="b"}', values: 0x15 }
    alert_rule_test:
      - { alertname: NoopgateSuppressionPaused, eval_time: 9m }
      - alertname: NoopgateSuppressionPaused
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: a suppresses nothing, since it doubts another replica
              description: A replica keeps crashing, is cut off, or has another key or clock.
              runbook_url: docs/runbook.md#noopgatesuppressionpaused

  - name: notifications alert when they keep failing, and not for one retry
    interval: 1m
    input_series:
      - { series: 'noopgate_notifications_total{target="slack",outcome="failed"}', values: 0+1x30 }
      - { series: 'noopgate_notifications_total{target="webhook",outcome="failed"}', values: 0 1x29 }
      - { series: 'noopgate_notifications_total{target="webhook",outcome="sent"}', values: 0+1x30 }
    alert_rule_test:
      - { alertname: NoopgateNotificationsFailing, eval_time: 15m }
      - alertname: NoopgateNotificationsFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, target: slack }
            exp_annotations:
              summary: Notifications do not reach the slack target
              description: The log has the cause.
              runbook_url: docs/runbook.md#noopgatenotificationsfailing
