config:
  shards:
    blue: {mode: evacuate}
    green: {mode: both}
