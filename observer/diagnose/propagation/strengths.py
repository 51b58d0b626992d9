"""How far an effect is believed to follow from its cause. Along a path, these multiply."""

CERTAIN = 1.0  # the SQL allows nothing else
ALMOST_CERTAIN = 0.95
VERY_LIKELY = 0.9
LIKELY = 0.8
PLAUSIBLE = 0.7
ASSUMED = 0.6  # as for an edge that lineage could not resolve
EVEN = 0.5
DOUBTFUL = 0.4
UNLIKELY = 0.25  # too little to explain an anomaly, and enough to be named as the runner-up
NEVER = 0.0
