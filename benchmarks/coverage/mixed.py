"""`components` with fixed terms and slopes, and yes/no outcomes in `components` and `icc`."""

from functools import partial
from itertools import count, product

import numpy as np

import varshare as vs
from benchmarks.coverage import Setting

REPEATS = 400
LOGISTIC = np.pi**2 / 3
# The variances due to time, a person's trait, intercepts and slopes; the last two's correlation.
GROWTH = [(0, 0, 0.5, 0, 0), (0.3, 0.1, 1, 0.3, 0.5), (2, 1, 0.3, 0.05, -0.8), (0.05, 0, 0, 2, 0)]
# The variances due to a dose, to subjects and to items.
YES_NO = [(0, 0, 0), (0.5, 0.5, 0.3), (1.5, 3.3, 1)]
# The variances due to a dose, to intercepts and to slopes; the mean log odds; the slopes' bar.
SLOPING = [((0.3, 1, 0), 0, "|"), ((0.3, 2, 2), 0, "|"), ((1, 1, 3), -2, "||")]
# Subjects, the answers of each, the levels of another factor, and whether those hold the subjects.
SPARSE = [(150, 3, 150, False), (100, 6, 100, False), (600, 3, 40, False), (900, 2, 300, True)]
# Subjects, the answers of each, a given category's levels, and whether those hold the subjects.
MANY_GIVEN = [(120, 8, 30, True), (60, 25, 20, True), (450, 2, 25, True), (70, 12, 50, False)]
# Schools, their pupils, and the further given numbers that describe a school and a pupil.
SCHOOLS = [(12, 60, 2, 0), (24, 30, 6, 0), (40, 20, 0, 60), (60, 10, 12, 30)]
# Each has a variance of 1.
TAILS = {
    "t(4)": lambda rng, size: rng.standard_t(4, size) / np.sqrt(2),
    "lognormal": lambda rng, size: rng.lognormal(size=size) / np.sqrt(np.e * (np.e - 1)),
    "lognormal of either sign": lambda rng, size: (
        rng.choice([-1, 1], size) * rng.lognormal(-1, 1, size)
    ),
}


def heavy(rng, size):
    return rng.standard_t(6, size) / np.sqrt(1.5)


def growth(rng, people, noise, variances):
    """Six times for each person, either planned or drawn."""
    by_time, by_trait, intercepts, slopes, tie = variances
    person, draw = np.repeat(np.arange(people), 6), heavy if noise == "t(6)" else _normal
    time = np.tile(np.linspace(-1, 1, 6) / np.sqrt(7 / 15), people)
    if noise != "normal":
        time = rng.uniform(-np.sqrt(3), np.sqrt(3), len(person))
    trait, (first, second) = rng.normal(size=people)[person], draw(rng, (2, people))[:, person]
    spread = np.ones(len(person))
    if noise == "unequal variances":
        spread = (0.5 + np.abs(time)) / np.sqrt(1.25 + np.sqrt(3) / 2)
    slope = np.sqrt(by_time) + np.sqrt(slopes) * (tie * first + np.sqrt(1 - tie**2) * second)
    y = slope * time + np.sqrt(by_trait) * trait + np.sqrt(intercepts) * first
    data = {"y": y + spread * draw(rng, len(y)), "person": person, "time": time, "trait": trait}
    return vs.components(data, "y", "person", fixed=["time", "trait"], slopes="time")


def _normal(rng, size):
    return rng.normal(size=size)


def long_tailed(rng, levels, k, noise):
    y = 2 * rng.normal(size=(levels, 1)) + TAILS[noise](rng, (levels, k))
    return vs.components(y=y.ravel(), x=np.arange(y.size) // k).interval


def answers(rng, subjects, items, variances, mean, trials):
    by_dose, by_subject, by_item = np.sqrt(variances)
    subject, item = np.divmod(np.arange(subjects * items), items)
    dose = rng.normal(size=len(item))
    odds = mean + by_dose * dose + by_subject * rng.normal(size=subjects)[subject]
    odds += by_item * rng.normal(size=items)[item] * (items > 6)
    y = rng.binomial(trials, 1 / (1 + np.exp(-odds)))
    data = {"y": y, "subject": subject, "item": item, "dose": dose, "n": np.full(len(y), trials)}
    factors = ["subject", "item"] if items > 6 else "subject"
    return vs.components(data, "y", factors, fixed="dose", trials="n")


def latent_icc(rng, subjects, k, share, mean):
    effects = np.sqrt(LOGISTIC * share / (1 - share)) * rng.normal(size=(subjects, 1))
    y = mean + effects + rng.logistic(size=(subjects, k)) > 0
    return vs.icc(y=y.ravel(), subject=np.arange(y.size) // k, scale="latent")


def sloping(rng, people, k, variances, mean, bar):
    """The variances are those of the dose, of the intercepts and of the slopes."""
    person, dose = np.arange(people * k) // k, rng.normal(size=people * k)
    by_dose, intercepts, slopes = np.sqrt(variances)
    first, second = rng.normal(size=(2, people))[:, person]
    second = (first + np.sqrt(3) * second) / 2 if bar == "|" else second
    odds = mean + intercepts * first + (by_dose + slopes * second) * dose
    data = {"y": odds + rng.logistic(size=len(odds)) > 0, "person": person, "dose": dose}
    return vs.components(data, "y", "person", slopes=f"dose {bar} person")


def sparse(rng, subjects, k, others, nested, variance):
    """Each subject has k answers, all in one of the other levels or in any of them."""
    subject = np.arange(subjects * k) // k
    other = subject % others if nested else rng.permutation(len(subject)) % others
    odds = rng.normal(size=subjects)[subject] + rng.normal(size=others)[other]
    y = np.sqrt(variance) * odds - 1 + rng.logistic(size=len(odds)) > 0
    return vs.components({"y": y, "subject": subject, "other": other}, "y", ["subject", "other"])


def many_given(rng, subjects, k, levels, nested, variance, mean):
    subject, dose = np.arange(subjects * k) // k, rng.normal(size=subjects * k)
    level = (subject if nested else rng.permutation(len(subject))) % levels
    odds = 0.7 * rng.normal(size=levels)[level] + mean + 0.8 * dose
    odds += np.sqrt(variance) * rng.normal(size=subjects)[subject]
    data = {"y": odds + rng.logistic(size=len(odds)) > 0, "subject": subject, "dose": dose}
    options = {"fixed": "dose", "given": "level", "categorical": "level"}
    return vs.components(data | {"level": level}, "y", "subject", **options)


def schools(rng, size, k, of_school, of_pupil, variance, mean):
    """The given columns have no effect, so they leave the trait all of its variance."""
    school = np.arange(size * k) // k
    trait, effects, *given = rng.normal(size=(2 + of_school, size))[:, school]
    given = {f"z{at}": z for at, z in enumerate([*given, *rng.normal(size=(of_pupil, size * k))])}
    y = mean + 0.8 * trait + np.sqrt(variance) * effects + rng.logistic(size=len(school)) > 0
    data = {"y": y, "school": school, "trait": trait} | given
    return vs.components(data, "y", "school", fixed="trait", given=list(given))


def in_blocks(rng, schools, k, blocks, between):
    """Given blocks of schools shift a trait, of whose variance `between` lies between schools."""
    school = np.arange(schools * k) // k
    trait, effects = rng.normal(size=(2, schools))[:, school]
    trait = np.sqrt(between) * trait + np.sqrt(1 - between) * rng.normal(size=len(school))
    trait += rng.normal(size=blocks)[block := school % blocks]
    y = trait + 0.6 * effects + rng.normal(size=blocks)[block] + rng.normal(size=len(school))
    data = {"y": y, "school": school, "trait": trait, "block": block}
    return vs.components(data, "y", "school", fixed="trait", given="block", categorical="block")


def intervals(sample, rng):
    try:
        result = sample(rng)
    except vs.VarshareError:
        return {}
    found = {name: part.interval for name, part in getattr(result, "parts", {}).items()}
    return found | {
        "conditional": result.interval,
        "marginal": getattr(result, "marginal_interval", None),
    }


def each_share(call, where, sample, variances, repeats):
    """The shares of one design are read from the same samples."""
    drawn, total = [], sum(variances.values())

    def interval(name, turns, rng):
        if (turn := next(turns)) == len(drawn):
            drawn.append(intervals(sample, rng))
        return drawn[turn].get(name)

    wanted = variances | {"conditional": total - variances["residual"]}
    if (
        len(fixed := [variances[name] for name in ("time", "trait", "dose") if name in variances])
        > 1
    ):
        wanted["marginal"] = sum(fixed)
    for name, variance in wanted.items():
        if name != "residual":
            check = partial(interval, name, count())
            yield Setting(call, f"{name}, {where}", variance / total, check, repeats)


def settings():
    for people, noise, variances in product(
        (15, 200), ("normal", "t(6)", "unequal variances"), GROWTH
    ):
        named = {"time": variances[0], "trait": variances[1], "person": sum(variances[2:4])}
        yield from each_share(
            "components(fixed=, slopes=)",
            f"{people} people, variances {variances}, {noise}",
            partial(growth, people=people, noise=noise, variances=variances),
            named | {"residual": 1},
            REPEATS,
        )
    for design, between in product([(20, 25, 4), (90, 6, 30), (300, 2, 150)], (0, 0.3, 1)):
        yield from each_share(
            "components(fixed=, given=)",
            f"{design} schools, pupils and blocks, {between} of the trait between schools",
            lambda rng, rest=(*design, between): in_blocks(rng, *rest),
            {"trait": 1, "school": 0.36, "residual": 1},
            REPEATS,
        )
    for (levels, k), noise in product([(18, 10), (200, 4)], TAILS):
        sample = partial(long_tailed, levels=levels, k=k, noise=noise)
        label = f"{levels} levels by {k}, {noise}"
        yield Setting("components, long tails", label, 0.8, sample, REPEATS)
    designs = [(20, 4, 10), (60, 6, 1), (400, 3, 1), (40, 12, 1)]
    for (subjects, items, trials), variances, mean in product(designs, YES_NO, (0, -2)):
        named = dict(zip(("dose", "subject", "item"), variances[: 2 + (items > 6)], strict=False))
        size = {"subjects": subjects, "items": items, "trials": trials}
        yield from each_share(
            "components, latent",
            f"{subjects} by {items} of {trials}, variances {variances}, mean {mean}",
            partial(answers, variances=variances, mean=mean, **size),
            named | {"residual": LOGISTIC},
            REPEATS // 2,
        )
    for (subjects, k), share, mean in product(
        [(30, 5), (100, 2), (1000, 3)], (0, 0.2, 0.5, 0.8), (0, -2)
    ):
        sample = partial(latent_icc, subjects=subjects, k=k, share=share, mean=mean)
        label = f"{subjects} subjects by {k}, share {share}, mean {mean}"
        check = partial(lambda draw, rng: intervals(draw, rng).get("conditional"), sample)
        yield Setting("icc, latent", label, share, check, REPEATS)
    for (people, k), (variances, mean, bar) in product([(30, 10), (200, 6), (600, 3)], SLOPING):
        yield from each_share(
            "components, latent, slopes",
            f"{people} people by {k}, variances {variances}, mean {mean}, {bar.count('|')} bars",
            partial(sloping, people=people, k=k, variances=variances, mean=mean, bar=bar),
            {"dose": variances[0], "person": sum(variances[1:]), "residual": LOGISTIC},
            REPEATS // 2,
        )
    for (subjects, k, others, nested), variance in product(SPARSE, (0.7, 3)):
        size = {"subjects": subjects, "k": k, "others": others, "nested": nested}
        yield from each_share(
            "components, latent, few answers in two factors",
            f"{subjects} by {k} {'in' if nested else 'across'} {others}, variances {variance}",
            partial(sparse, variance=variance, **size),
            {"subject": variance, "other": variance, "residual": LOGISTIC},
            REPEATS // 2,
        )
    for designs, draw, term, factor in (
        (MANY_GIVEN, many_given, "dose", "subject"),
        (SCHOOLS, schools, "trait", "school"),
    ):
        for design, (variance, mean) in product(designs, [(0.4, -1.5), (2, 0)]):
            yield from each_share(
                "components, latent, many coefficients",
                f"{draw.__name__} {design}, variance {variance}, mean {mean}",
                lambda rng, draw=draw, rest=(*design, variance, mean): draw(rng, *rest),
                {term: 0.64, factor: variance, "residual": LOGISTIC},
                REPEATS // 2,
            )
