# docs/operations.md says what to do for each alert.
groups:
  - name: refiner
    rules:
      - alert: RefinerDown
        expr: up{job="refiner"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "refiner on {{ $labels.instance }} does not answer"

      - alert: RefinerRedisDown
        expr: refiner_redis_up == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "refiner cannot reach Redis"

      - alert: RefinerRedisNotDurable
        expr: refiner_redis_durable == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Redis may lose acknowledged events in a crash"

      - alert: RefinerRedisFilling
        expr: refiner_redis_memory_bytes / (refiner_redis_memory_limit_bytes > 0) > 0.6
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Redis uses {{ $value | humanizePercentage }} of its memory limit"

      - alert: RefinerHalted
        expr: refiner_halted == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.collection }} has lost state and is not being updated"

      - alert: RefinerLostEvents
        expr: refiner_lost_tail == 1
        labels: { severity: critical }
        annotations:
          summary: "Redis came back without events of {{ $labels.collection }}"

      - alert: RefinerNoOwner
        expr: refiner_owned == 0 unless refiner_halted == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.collection }} has no worker"

      - alert: RefinerBacklog
        expr: refiner_backlog_events > 1000 or refiner_accepting == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.collection }} is falling behind its producers"

      - alert: RefinerImagesStuck
        expr: refiner_images_waiting > 0 and increase(refiner_images_done_total[10m]) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.collection }} has images that nobody is embedding"

      - alert: RefinerRejections
        expr: increase(refiner_rejected_events_total[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.collection }} has set bad events aside"

      # A source that was always poor is already weighed as such; one that has lost half its worth has broken.
      - alert: RefinerSourceGoneBad
        expr: >
          refiner_source_reliability < 0.5 * (quantile_over_time(0.9, refiner_source_reliability[1d]) > 0.3)
          unless refiner_source_muted == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "source {{ $labels.source }} of {{ $labels.collection }} has lost half its reliability"

      # With no age to go by, before the first snapshot, `for` does the counting.
      - alert: RefinerStaleSnapshot
        expr: refiner_unsnapshotted_events > 0 unless refiner_snapshot_age_seconds < 1800
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.collection }} has had no snapshot for too long"
