tables:
  - {name: "mart.*", timestamp: day}
  - {name: mart.routes, timestamp: placed_at}
  - {name: mart.audience, timestamp: false}

  - name: mart.revenue
    severity: high
    monitors:
      freshness: {max_age: 3d} # a stated limit replaces the learned one
