"""How much of the variance in Y does X explain?

>>> import varshare as vs
>>> round(vs.groups(y=[1, 2, 3, 7, 8, 9], x=list("aaabbb")).share, 2)
0.91

Each call loads its libraries when it is first used, so this import is instant.
"""

from importlib import import_module

from varshare.errors import VarshareError

__version__ = "0.2.0"

_HOMES = {
    "calls.anova.call": ("anova",),
    "results.anova.result": ("AnovaResult",),
    "calls.apportion": ("apportion",),
    "results.apportion": ("ApportionResult",),
    "calls.components": ("components",),
    "results.components": ("ComponentsResult",),
    "calls.exact": ("exact",),
    "results.exact": ("ExactResult",),
    "calls.drivers": ("drivers",),
    "results.drivers.result": ("DriversResult",),
    "calls.headroom": ("headroom",),
    "results.drivers.headroom": ("HeadroomResult",),
    "calls.explain": ("explain",),
    "results.explain.result": ("ExplainResult",),
    "calls.fit": ("fit",),
    "results.fit.result": ("FitResult",),
    "calls.from_summary": ("from_summary",),
    "results.from_summary": ("SummaryResult",),
    "calls.groups": ("groups",),
    "results.groups": ("GroupsResult",),
    "calls.icc": ("icc",),
    "results.icc": ("IccResult",),
    "calls.ladder": ("ladder",),
    "results.ladder": ("LadderResult",),
    "calls.plan": ("plan",),
    "results.plan": ("PlanResult",),
    "results.base": ("Result", "Part"),
    "calls.r2_score": ("r2_score",),
    "calls.score": ("score",),
    "calls.scorer": ("Scorer",),
    "calls.compare": ("compare",),
    "calls.cross_validate": ("cross_validate",),
    "results.score.result": ("ScoreResult", "CompareResult"),
    "calls.screen": ("screen",),
    "results.screen": ("ScreenResult",),
    "results.segments.result": ("SegmentsResult",),
    "calls.simulate": ("simulate",),
    "results.simulate": ("SimulateResult",),
    "calls.twins": ("twins",),
    "results.twins": ("TwinsResult",),
    "inference.interval": ("Interval",),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = ["VarshareError", *_HOME_OF]


def __getattr__(name: str) -> object:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'varshare' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"varshare.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
