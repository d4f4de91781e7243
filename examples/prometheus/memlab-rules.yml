# Alert rules for the metrics of `memlab serve`. Name this file under rule_files in prometheus.yml.
groups:
  - name: memlab
    rules:
      # The lowest size in a window ignores bursts of work. It must have risen four times in a row, each
      # time by 1 MiB, and by enough that a cache which is levelling off does not count.
      - record: memlab:live_bytes:floor
        expr: min_over_time(memlab_live_bytes[20m]) and memlab_live_bytes
      - record: memlab:live_bytes:rise
        expr: memlab:live_bytes:floor - memlab:live_bytes:floor offset 20m
      - alert: MemlabSteadyGrowth
        expr: >
          memlab:live_bytes:rise > 2^20
          and memlab:live_bytes:rise offset 20m > 2^20
          and memlab:live_bytes:rise offset 40m > 2^20
          and memlab:live_bytes:rise offset 60m > 2^20
          and memlab:live_bytes:rise > (memlab:live_bytes:rise offset 60m) / 2
        labels:
          severity: warning
        annotations:
          summary: "The heap of {{ $labels.program }} ({{ $labels.pid }}) grows steadily"
          description: "It rose by {{ $value | humanize1024 }}B in the last window. memlab_holder_bytes says who holds it."

      - alert: MemlabLeaking
        expr: >
          sum without (kind) (memlab_lost_bytes{kind=~"definite|indirect"})
          - sum without (kind) (memlab_lost_bytes{kind=~"definite|indirect"} offset 60m) > 2^20
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.program }} ({{ $labels.pid }}) keeps losing memory"
          description: "It lost {{ $value | humanize1024 }}B in the last hour. /debug/pprof/leaks has the stacks."
