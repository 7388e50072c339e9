"""What `fit` and `from_summary` both say of R² and the correlation."""

from scipy.special import fdtrc

from varshare.inference.interval import Interval
from varshare.present import words
from varshare.present.paper import apa
from varshare.present.paper.description import Paper, Phrase
from varshare.present.steps import figure, share_text

NOT_POINTS = "R² is a share of the variation around the mean, not a share of the points."
# A fit that leaves less than this is exact, and has no F.
ROUNDING = 1e-24


def correlation_sentence(r: float, x: str, y: str) -> str:
    if not r:
        return f"The correlation is r = 0: {y} neither rises nor falls with {x}."
    trend = f"{y} {'rises' if r > 0 else 'falls'} with {x}"
    return f"The correlation is r = {r:+.3g} ({trend}); R² is its square, and has no sign."


def line_paper(
    finding: str,
    shares: tuple[float, float, float | None],
    interval: Interval | None,
    degrees: tuple[float, float] | None,
    symbol: Phrase = apa.R_SQUARED,
) -> Paper:
    """`shares` are R², what it leaves, and adjusted R². `degrees` are F's, if that test holds."""
    share, unexplained, adjusted = shares
    if adjusted is None:
        return Paper(finding=finding, estimate=apa.share(symbol, share))
    statistics = [apa.share(symbol, share)]
    if degrees is not None and degrees[0] > 0 and unexplained > ROUNDING:
        f = max(share, 0.0) / degrees[0] / (unexplained / degrees[1])
        statistics += apa.f_test(f, *degrees, float(fdtrc(*degrees, f)))
    estimate = apa.share(("adjusted ", symbol), adjusted, interval)
    return Paper(finding=finding, statistics=statistics, estimate=estimate)


def closing_line(share: float, unexplained: float) -> str:
    return (
        f"So {words.percent(share)} of the variation is explained, and "
        f"{words.percent(unexplained)} is not."
    )


def correlation_step(r: float, sxx: float, syy: float, sxy: float) -> list[str]:
    step = [
        "The correlation r has the slope's sign, and its square is R².",
        f"r = Sxy / √(Sxx × Syy) = {figure(sxy)} / √({figure(sxx)} × {figure(syy)}) "
        f"= {r + 0.0:.3g}",
    ]
    rounded = float(f"{r:.3g}")
    if share_text(rounded**2) != share_text(r * r):
        step.append(
            f"Square r before rounding it: {factor(f'{rounded:g}')}² gives "
            f"{share_text(rounded**2)}, not {share_text(r * r)}."
        )
    return step


def factor(text: str) -> str:
    return f"({text})" if text.startswith("-") else text
