"""What a formula asks for."""

from dataclasses import dataclass, field
from typing import NamedTuple

from varshare.data.terms.expression import Term
from varshare.errors import VarshareError

PARTS = {
    "random": "sampled factors such as (1 | g). Use components for those",
    "absorbed": "terms after a bar. Use fit or apportion for those",
    "error": "Error(). Use anova for that",
    "trials": "cbind() as its outcome. Use components for successes and failures",
}


class Bar(NamedTuple):
    """(terms | group)."""

    terms: list[Term]
    intercept: bool
    group: Term
    correlated: bool


@dataclass
class Formula:
    outcome: Term
    terms: list[Term] = field(default_factory=list)
    """In R's order: those of the fewest variables first."""
    intercept: bool = True
    random: list[Bar] = field(default_factory=list)
    absorbed: list[Term] = field(default_factory=list)
    """The terms after the bar in y ~ x | firm + year."""
    error: list[Term] = field(default_factory=list)
    """The terms within Error()."""
    trials: Term | None = None
    """For cbind(successes, failures), their sum. The outcome is then the successes."""

    def allow(self, call: str, *parts: str) -> None:
        """Refuse every part but these. 'no intercept' is one, and 'no terms' another."""
        for part, what in PARTS.items():
            if part not in parts and getattr(self, part):
                raise VarshareError(f"A formula for {call} cannot have {what}.")
        if not self.intercept and "no intercept" not in parts:
            raise VarshareError(f"{call} always has an intercept. Leave out the 0 or the - 1.")
        if not self.terms and "no terms" not in parts:
            raise VarshareError(f"The formula has no predictor. Name one: '{self.outcome} ~ x'.")
