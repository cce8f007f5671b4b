"""Random numbers."""

ELSEWHERE = dict.fromkeys(
    "uniform_ normal_ normal exponential_ bernoulli_ random_ multinomial".split(), "test_random.py"
)
