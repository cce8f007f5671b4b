"""Random numbers."""

ELSEWHERE = dict.fromkeys(
    """
    uniform_ normal_ normal exponential_ bernoulli_ random_ multinomial
    rand rand_like randn randn_like randint randperm
    """.split(),
    "test_random.py",
) | dict.fromkeys(
    """
    bernoulli bernoulli_tensor_ cauchy_ geometric_ log_normal_ poisson binomial standard_gamma
    standard_gamma_grad sample_dirichlet dirichlet_grad
    """.split(),
    "test_distributions.py",
)
