"""How much of the variance in Y does X explain?

>>> import varshare as vs
>>> round(vs.groups(y=[1, 2, 3, 7, 8, 9], x=list("aaabbb")).share, 2)
0.91

Each call loads its libraries when it is first used, so this import is instant.
"""

from importlib import import_module

from varshare.errors import VarshareError

__version__ = "0.1.0"

_HOMES = {
    "estimators.apportion": ("apportion", "ApportionResult"),
    "estimators.components": ("components", "ComponentsResult"),
    "estimators.exact": ("exact", "ExactResult"),
    "estimators.explain": ("explain", "ExplainResult"),
    "estimators.fit": ("fit", "FitResult"),
    "estimators.from_summary": ("from_summary", "SummaryResult"),
    "estimators.groups": ("groups", "GroupsResult"),
    "estimators.icc": ("icc", "IccResult"),
    "estimators.ladder": ("ladder", "LadderResult"),
    "estimators.result": ("Result", "Part"),
    "estimators.score.bare": ("r2_score",),
    "estimators.score.compare": ("compare", "CompareResult"),
    "estimators.score.cross_validate": ("cross_validate",),
    "estimators.score.result": ("ScoreResult",),
    "estimators.score.scorer": ("Scorer",),
    "estimators.score.scoring": ("score",),
    "estimators.screen": ("screen", "ScreenResult"),
    "estimators.simulate": ("simulate", "SimulateResult"),
    "estimators.twins": ("twins", "TwinsResult"),
    "intervals.interval": ("Interval",),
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
