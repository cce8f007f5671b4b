"""Random numbers."""

ELSEWHERE = dict.fromkeys(
    """
    uniform_ normal_ normal exponential_ bernoulli_ random_ multinomial
    rand rand_like randn randn_like randint randperm
    """.split(),
    "test_random.py",
)
