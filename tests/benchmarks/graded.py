"""True states of the world for `score`, a grader's number and the judge, as the error-rate simulation draws them."""

import numpy as np

from scorers.metrics import Metric
from scorers.stats.simulation import Truth

NUMBER = Metric("measured", "number", "higher", "measurement", "Measured")


def steps(*cases):
    """An arm whose cases, repeated, each have these {value: chance}."""

    def draw(random, shape):
        values = np.empty(shape)
        for at, chances in enumerate(cases):
            part = values[..., at :: len(cases)]
            part[...] = random.choice(list(chances), part.shape, p=list(chances.values()))
        return values

    return [sum(value * chance for value, chance in chances.items()) for chances in cases], draw


def graders(count, means, together=0.0):
    """The share of `count` graders that hold. In a `together` share of trials they all hold or all fail."""

    def draw(random, shape):
        chance = np.resize(means, shape[-1])
        apart = random.binomial(count, chance, shape) / count
        return np.where(random.random(shape) < together, random.random(shape) < chance, apart)

    return means, draw


def noisy(means, spread, sigma=0.0):
    """Normal noise; or with `sigma`, centred lognormal noise, whose tail points down if `spread` is negative."""

    def draw(random, shape):
        noise = random.standard_normal(shape)
        return np.resize(means, shape[-1]) + spread * (np.expm1(sigma * noise - sigma**2 / 2) if sigma else noise)

    return means, draw


def outliers(usual, rare, chance):
    def draw(random, shape):
        return np.where(random.random(shape) < chance, rare, random.normal(usual, 0.5, shape))

    return [usual + chance * (rare - usual)], draw


def truth_of(arms, cases):
    def draw(random, shape):
        return np.stack([one(random, (shape[0], *shape[2:])) for _, one in arms], axis=1)

    return Truth(*(np.resize(np.array(means, float), cases) for means, _ in arms), draw=draw)


def constant(value):
    return steps({value: 1})


# The baseline and the candidate.
SCORES = {
    "even": (graders(4, [0.5]),) * 2,
    "correlated": (graders(5, [0.7, 0.4], 0.5),) * 2,
    "near the ceiling": (graders(5, [0.96]),) * 2,
    "some cases at the ceiling": (graders(3, [0.6, 1, 1], 0.2),) * 2,
    "constant against all or nothing": (constant(0.8), graders(1, [0.8])),
    "constant against a rare 0": (constant(0.72), steps({0.8: 0.9, 0: 0.1})),
    "constant against a rarer 0": (constant(0.475), steps({0.5: 0.95, 0: 0.05})),
    "opposite tails": (steps({0.4: 0.9, 1: 0.1}), steps({0.5: 0.92, 0: 0.08})),
    "unequal spreads": (graders(10, [0.85]), graders(4, [0.85], 0.7)),
    "effects cancel": (graders(4, [0.3, 0.9]), graders(4, [0.6, 0.6])),
    "at the margin": (graders(5, [0.6], 0.2), graders(5, [0.7], 0.2)),
    "at the margin from the ceiling": (constant(1), graders(5, [0.9], 0.5)),
    "at the margin by a rare 0": (constant(0.8), steps({0.8: 0.875, 0: 0.125})),
    "at the margin in one case": (constant(0.75), steps({0.75: 0.6, 0: 0.4}, {0.75: 1}, {0.75: 1})),
    "gain": (graders(5, [0.5, 0.7], 0.2), graders(5, [0.75, 0.9], 0.2)),
}
NUMBERS = {
    "coverage near 100": (noisy([97], -3, 1),) * 2,
    "word counts": (noisy([200, 900], 200, 0.5),) * 2,
    "negative": (noisy([-40], 3), noisy([-40], 12)),
    "around 0": (noisy([0], 0.1), noisy([0], 1)),
    "constant 0 against noise": (constant(0), noisy([0], 1)),
    "rare outliers in both": (outliers(100, 0, 0.05),) * 2,
    "left skew, unequal": (noisy([90], -5, 0.3), noisy([90], -5, 1)),
    "right skew, unequal": (noisy([1], 1, 0.3), noisy([1], 1, 1)),
    "constant against left skew": (constant(95), noisy([95], -5, 0.7)),
    "at the margin": (noisy([-50], 5), noisy([-45], 5)),
    "at the margin, left skew": (noisy([95], -3, 0.5), noisy([85.5], -12, 1)),
    "at the margin by outliers": (noisy([100], 0.5), outliers(100, 0, 0.1)),
    "at the margin from a constant": (constant(100), steps({100: 0.8, 50: 0.2})),
    "a gain that outliers cancel": (noisy([90], 0.5), outliers(100, 0, 0.1)),
    "halved": (noisy([400], 400, 0.5), noisy([200], 200, 0.5)),
}
# The interval allows for outliers in one trial of ten. Rarer ones are shown, and not required to hold.
UNSEEN_OUTLIERS = {"a gain that rarer outliers cancel": (noisy([97], 0.5), outliers(100, 0, 0.03))}
WINS = {
    name: (constant(0.5), wins)
    for name, wins in {
        "even": graders(1, [0.5]),
        "half ties": graders(2, [0.5]),
        "mostly ties": steps({0: 0.05, 0.5: 0.9, 1: 0.05}),
        "cases disagree": graders(2, [0.2, 0.8], 0.5),
        "at the margin": graders(1, [0.6]),
        "at the margin by rare wins": steps({0.5: 0.8, 1: 0.2}),
        "gain": graders(2, [0.9], 0.5),
    }.items()
}
# Accuracy on cases that should fire the skill, and on those that should not.
TRIGGERS = {
    "never fires": (graders(1, [0, 1]),) * 2,
    "near the ceiling": (graders(1, [0.9, 0.98]),) * 2,
    "fires more on both": (graders(1, [0.6, 0.95]), graders(1, [0.9, 0.65])),
    "at the margin": (graders(1, [0.7, 1]), graders(1, [0.9, 1])),
}
WORLDS = {"score": SCORES, NUMBER.name: NUMBERS | UNSEEN_OUTLIERS, "judge": WINS, "triggered": TRIGGERS}
# The arms, the cases and k.
SCORE_GAINS = {
    "5 graders: 0.6, 0.8": ((graders(5, [0.6]), graders(5, [0.8])), 3, 10),
    "5 correlated graders: 0.6, 0.8": ((graders(5, [0.6], 0.5), graders(5, [0.8], 0.5)), 3, 20),
    "5 graders: 0.85, 1": ((graders(5, [0.85]), constant(1)), 3, 7),
    "5 graders: 0.6, 0.75": ((graders(5, [0.6]), graders(5, [0.75])), 20, 2),
    "1 grader: 0.6, 0.8": ((graders(1, [0.6]), graders(1, [0.8])), 3, 20),
    "5 graders: 0.8, 0.8": ((graders(5, [0.8]),) * 2, 3, 30),
}
