import numpy as np

from observer.detect.durations import allow_duration, least_limit


def test_the_quick_limit_is_never_above_the_real_one():
    random = np.random.default_rng(0)
    for _ in range(2_000):
        noise, slope = random.choice([0, 0.05, 1]), random.choice([-0.05, 0, 0.05])
        runs = np.arange(random.integers(1, 80))
        past = np.exp(random.uniform(0, 9) + random.normal(slope * runs, noise)).tolist()
        alike, strictness = random.lognormal(5, 2, 2).tolist(), random.choice([0.7, 1, 1.5])
        limit = allow_duration(past, alike, strictness).limit
        assert least_limit(past, strictness) <= limit * (1 + 1e-12)
