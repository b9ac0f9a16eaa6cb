# For `promtool test rules`. In each test, `bad` must alert and the other series must not.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m

tests:
  - name: the service and Redis
    interval: 1m
    input_series:
      - { series: 'up{job="refiner",instance="bad"}', values: "0x20" }
      - { series: 'up{job="refiner",instance="restarted"}', values: "1x9 0 1x9" }
      - { series: 'refiner_redis_up{instance="bad"}', values: "0x20" }
      - { series: 'refiner_redis_up{instance="good"}', values: "1x20" }
      - { series: 'refiner_redis_durable{instance="bad"}', values: "0x20" }
      - { series: 'refiner_redis_durable{instance="good"}', values: "1x20" }
      - { series: 'refiner_redis_memory_bytes{instance="bad"}', values: "65x20" }
      - { series: 'refiner_redis_memory_limit_bytes{instance="bad"}', values: "100x20" }
      - { series: 'refiner_redis_memory_bytes{instance="unlimited"}', values: "65x20" }
      - { series: 'refiner_redis_memory_limit_bytes{instance="unlimited"}', values: "0x20" }
    alert_rule_test:
      - eval_time: 10m
        alertname: RefinerDown
        exp_alerts:
          - exp_labels: { severity: critical, job: refiner, instance: bad }
            exp_annotations: { summary: refiner on bad does not answer }
      - eval_time: 10m
        alertname: RefinerRedisDown
        exp_alerts:
          - exp_labels: { severity: critical, instance: bad }
            exp_annotations: { summary: refiner cannot reach Redis }
      - eval_time: 10m
        alertname: RefinerRedisNotDurable
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations: { summary: Redis may lose acknowledged events in a crash }
      - eval_time: 15m
        alertname: RefinerRedisFilling
        exp_alerts:
          - exp_labels: { severity: warning, instance: bad }
            exp_annotations: { summary: Redis uses 65% of its memory limit }

  - name: owners
    interval: 1m
    input_series:
      - { series: 'refiner_owned{collection="bad"}', values: "0x10" }
      - { series: 'refiner_halted{collection="bad"}', values: "0x10" }
      - { series: 'refiner_owned{collection="taken over"}', values: "1x4 0 1x5" }
      - { series: 'refiner_lost_tail{collection="taken over"}', values: "0x10" }
      - { series: 'refiner_owned{collection="lost"}', values: "0x10" }
      - { series: 'refiner_lost_tail{collection="lost"}', values: "1x10" }
      - { series: 'refiner_halted{collection="lost"}', values: "1x10" }
    alert_rule_test:
      - eval_time: 5m
        alertname: RefinerNoOwner
        exp_alerts:
          - exp_labels: { severity: critical, collection: bad }
            exp_annotations: { summary: bad has no worker }
      - eval_time: 5m
        alertname: RefinerHalted
        exp_alerts:
          - exp_labels: { severity: critical, collection: lost }
            exp_annotations: { summary: lost has lost state and is not being updated }
      - eval_time: 5m
        alertname: RefinerLostEvents
        exp_alerts:
          - exp_labels: { severity: critical, collection: lost }
            exp_annotations: { summary: Redis came back without events of lost }

  - name: intake
    interval: 1m
    input_series:
      - { series: 'refiner_backlog_events{collection="bad"}', values: "2000+100x30" }
      - { series: 'refiner_backlog_events{collection="burst"}', values: "0x20 9000x4 0x5" }
      - { series: 'refiner_rejected_events_total{collection="bad"}', values: "0x20 1x10" }
      - { series: 'refiner_rejected_events_total{collection="mended"}', values: "0 7x30" }
      - { series: 'refiner_images_waiting{collection="bad"}', values: "40x30" }
      - { series: 'refiner_images_done_total{collection="bad"}', values: "5x30" }
      - { series: 'refiner_images_waiting{collection="busy"}', values: "40x30" }
      - { series: 'refiner_images_done_total{collection="busy"}', values: "0+600x30" }
    alert_rule_test:
      - eval_time: 25m
        alertname: RefinerBacklog
        exp_alerts:
          - exp_labels: { severity: warning, collection: bad }
            exp_annotations: { summary: bad is falling behind its producers }
      - eval_time: 25m
        alertname: RefinerRejections
        exp_alerts:
          - exp_labels: { severity: warning, collection: bad }
            exp_annotations: { summary: bad has set bad events aside }
      - eval_time: 25m
        alertname: RefinerImagesStuck
        exp_alerts:
          - exp_labels: { severity: warning, collection: bad }
            exp_annotations: { summary: bad has images that nobody is embedding }

  - name: sources
    interval: 1m
    input_series:
      - { series: 'refiner_source_reliability{collection="c",source="bad"}', values: "0.8x60 0.1x30" }
      - { series: 'refiner_source_reliability{collection="c",source="always poor"}', values: "0.1x60 0.02x30" }
      - { series: 'refiner_source_reliability{collection="c",source="muted"}', values: "0.8x60 0.1x30" }
      - { series: 'refiner_source_muted{collection="c",source="muted"}', values: "1x90" }
    alert_rule_test:
      - eval_time: 80m
        alertname: RefinerSourceGoneBad
        exp_alerts:
          - exp_labels: { severity: warning, collection: c, source: bad }
            exp_annotations: { summary: source bad of c has lost half its reliability }

  - name: snapshots
    interval: 1m
    input_series:
      - { series: 'refiner_unsnapshotted_events{collection="bad"}', values: "1+1x90" }
      - { series: 'refiner_snapshot_age_seconds{collection="bad"}', values: "0+60x90" }
      - { series: 'refiner_unsnapshotted_events{collection="never"}', values: "1x90" }
      - { series: 'refiner_unsnapshotted_events{collection="idle"}', values: "0x90" }
      - { series: 'refiner_snapshot_age_seconds{collection="idle"}', values: "0+60x90" }
      - { series: 'refiner_unsnapshotted_events{collection="busy"}', values: "500x90" }
      - { series: 'refiner_snapshot_age_seconds{collection="busy"}', values: "120x90" }
    alert_rule_test:
      - eval_time: 70m
        alertname: RefinerStaleSnapshot
        exp_alerts:
          - exp_labels: { severity: warning, collection: bad }
            exp_annotations: { summary: bad has had no snapshot for too long }
          - exp_labels: { severity: warning, collection: never }
            exp_annotations: { summary: never has had no snapshot for too long }
