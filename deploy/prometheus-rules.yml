# For any number of lines: scrape each station's /metrics in a job called "inline".
groups:
  - name: inline
    rules:
      - alert: InlineDown
        expr: up{job="inline"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}
      - alert: InlineFault
        expr: inline_faults > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} can pass no part"}
      - alert: InlineResultsLost
        expr: increase(inline_lost_results_total[10m]) > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} has lost results"}
      - alert: InlineAlarm
        expr: inline_active_alarms{priority=~"high|medium"} > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has had a {{ $labels.kind }} alarm for ten minutes"}
      - alert: InlineManyManual
        expr: >
          sum by (instance) (rate(inline_parts_total{verdict="manual"}[30m]))
          / sum by (instance) (rate(inline_parts_total[30m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} sends over a tenth of its parts to manual"}
      - alert: InlineFramesLost
        expr: increase(inline_lost_frames_total[15m]) > 10
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is losing frames; check the camera network"}
      - alert: InlineSlow
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(inline_stage_seconds_bucket{stage="total"}[10m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} takes over a second for some parts"}
      - alert: InlineDiskFilling
        expr: inline_disk_free_bytes < 5e8
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} is running out of room for results"}
