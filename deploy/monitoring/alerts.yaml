# Prometheus alert rules for noopgate, which must be scraped as job="noopgate".
# Replicas share their incidents, so those rules take the largest value and not the sum.
groups:
  - name: noopgate-incidents
    rules:
      # noopgate has already watched a storm for `storms.after`, so there is no further wait.
      - alert: NoopgateReconcileStorm
        expr: max without (instance, pod) (noopgate_open_incidents{kind="storm"}) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.client }} is flooding a cloud API"
          description: "Run `noopgate incidents --kind storm`, or open /incidents?kind=storm."
          runbook_url: docs/runbook.md#noopgatereconcilestorm

      - alert: NoopgateLastingLoop
        expr: max without (instance, pod) (noopgate_incident_age_seconds{kind=~".+_loop"}) > 3600
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.client }} has been in a {{ $labels.kind }} for over an hour"
          description: "Run `noopgate incidents --kind {{ $labels.kind }}`, or open /incidents?kind={{ $labels.kind }}."
          runbook_url: docs/runbook.md#noopgatelastingloop

      - alert: NoopgateFight
        expr: max without (instance, pod) (noopgate_open_incidents{kind="fight"}) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.client }} and another writer keep undoing each other"
          description: "Run `noopgate incidents --kind fight`, or open /incidents?kind=fight."
          runbook_url: docs/runbook.md#noopgatefight

      - alert: NoopgateHeldChange
        expr: max without (instance, pod) (noopgate_open_incidents{kind="held_change"}) > 0
        labels: { severity: critical }
        annotations:
          summary: "A destructive change by {{ $labels.client }} waits for approval"
          description: "Run `noopgate incidents --kind held_change`, or open /incidents?kind=held_change."
          runbook_url: docs/runbook.md#noopgateheldchange

      - alert: NoopgateRiskyChange
        expr: max without (instance, pod) (noopgate_open_incidents{kind="risky_change"}) > 0
        labels: { severity: warning }
        annotations:
          summary: "A risky change by {{ $labels.client }} went through"
          description: "Run `noopgate incidents --kind risky_change`, or open /incidents?kind=risky_change."
          runbook_url: docs/runbook.md#noopgateriskychange

      - alert: NoopgateProtectedDelete
        expr: sum without (instance, pod) (increase(noopgate_guard_objections_total{guard="protected_delete"}[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "The delete of a protected cluster or of its data was {{ $labels.action }}"
          description: "Run `noopgate incidents` to see which one, and who sent it."
          runbook_url: docs/runbook.md#noopgateprotecteddelete

      - alert: NoopgateMassDeletes
        expr: sum without (instance, pod) (increase(noopgate_guard_objections_total{guard="mass_deletes"}[15m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "A client is deleting many resources, and its deletes are {{ $labels.action }}"
          description: "Run `noopgate incidents` to see which client, and `noopgate freeze --client NAME` to stop it."
          runbook_url: docs/runbook.md#noopgatemassdeletes

      - alert: NoopgateClientFrozen
        expr: max without (instance, pod) (noopgate_client_freezes) > 0
        for: 2h
        labels: { severity: warning }
        annotations:
          summary: A client has been frozen for two hours
          description: "Run `noopgate freeze` to see which one, and who froze it."
          runbook_url: docs/runbook.md#noopgateclientfrozen

      - alert: NoopgateHoldsNotLoaded
        expr: noopgate_holds_loaded == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: A replica has not loaded the holds, and refuses guarded deletes
          description: It has not reached the shared store since it started. Its log says why.
          runbook_url: docs/runbook.md#noopgateholdsnotloaded

      - alert: NoopgateStalledRepair
        expr: max without (instance, pod) (noopgate_open_incidents{kind="stalled_repair"}) > 0
        labels: { severity: critical }
        annotations:
          summary: A dead machine is not being replaced
          description: "Run `noopgate incidents --kind stalled_repair`, or open /incidents?kind=stalled_repair."
          runbook_url: docs/runbook.md#noopgatestalledrepair

      - alert: NoopgateQuotaNearlySpent
        expr: max without (instance, pod) (noopgate_quota_used_ratio) > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.quota }} ({{ $labels.provider }}) is {{ $value | humanizePercentage }} spent"
          description: The dashboard's overview shows the account and the top talkers.
          runbook_url: docs/runbook.md#noopgatequotanearlyspent

  - name: noopgate-health
    rules:
      - alert: NoopgateDown
        expr: absent(up{job="noopgate"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No noopgate is up
          description: The controllers behind it cannot reach their clouds.
          runbook_url: docs/runbook.md#noopgatedown

      - alert: NoopgateCAExpiring
        expr: min without (instance, pod) (noopgate_ca_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: noopgate's certificate authority expires within two weeks
          description: Once it has, calls are tunnelled unguarded, and noopgate will not start again.
          runbook_url: docs/runbook.md#noopgatecaexpiring

      - alert: NoopgateHandshakesFailing
        expr: sum without (instance, pod) (increase(noopgate_handshake_failures_total[10m])) > 3
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "TLS handshakes fail on the {{ $labels.side }} side ({{ $labels.reason }})"
          description: Those calls never reach the cloud. The log names the client and the host.
          runbook_url: docs/runbook.md#noopgatehandshakesfailing

      - alert: NoopgateStoreUnavailable
        expr: noopgate_store_available == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot save its state"
          description: Known holds stay, but loops may reach the cloud again.
          runbook_url: docs/runbook.md#noopgatestoreunavailable

      - alert: NoopgateSuppressionPaused
        expr: noopgate_store_in_doubt == 1 and noopgate_store_available == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} suppresses nothing, since it doubts another replica"
          description: A replica keeps crashing, is cut off, or has another key or clock.
          runbook_url: docs/runbook.md#noopgatesuppressionpaused

      - alert: NoopgatePolicyStale
        expr: noopgate_policy_stale == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} refused its new policy file"
          description: It runs on the last good one, and would not start with this one.
          runbook_url: docs/runbook.md#noopgatepolicystale

      - alert: NoopgateNotificationsFailing
        expr: sum without (instance, pod, outcome) (increase(noopgate_notifications_total{outcome!="sent"}[15m])) > 0
        for: 20m
        labels: { severity: warning }
        annotations:
          summary: "Notifications do not reach the {{ $labels.target }} target"
          description: The log has the cause.
          runbook_url: docs/runbook.md#noopgatenotificationsfailing
