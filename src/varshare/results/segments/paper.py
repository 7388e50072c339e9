"""The segments in a paper: the whole table's sentence, the test, and their tables as one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from varshare.present.paper import apa
from varshare.present.paper.description import CI, Paper, Row, Statistic, Symbol, Table
from varshare.results.base import Result
from varshare.results.segments.figures import FEWEST_ROWS, Difference, is_comparable

OVERALL = "Overall"


def segments_paper(
    by: Sequence[str],
    overall: Result,
    segments: Mapping[str, Result | None],
    difference: Difference | None,
) -> Paper:
    """A segment without an answer is None."""
    results = [*segments.items(), (OVERALL, overall)]
    papers = [(name, None if its is None else its._paper()) for name, its in results]  # noqa: SLF001
    whole, heading = papers[-1][1], ", ".join(by)
    assert whole is not None
    rows: list[Row] = [
        [
            name,
            (paper.size or apa.size(its.n or 0)).value,
            paper.estimate.value,
            paper.estimate.interval,
        ]
        if its is not None and paper is not None
        else [name, apa.UNDEFINED, apa.UNDEFINED, None]
        for (name, its), (_, paper) in zip(results, papers, strict=True)
    ]
    title = f"Estimates Within Each Segment of {apa.listing(by)}"
    header = (heading, apa.GROUP_N, whole.estimate.symbol, CI)
    tables = [Table(title, header, rows, _note(segments))]
    tables += _stacked(heading, papers)
    further = list(whole.further)
    if difference is not None:
        q = Statistic(Symbol("Q"), apa.fixed(difference.statistic, 2), degrees=str(difference.df))
        p = Statistic(apa.P, apa.p_value(difference.p_value))
        opening = f"Across segments of {apa.listing(by)}, Cochran's test of equal shares gave "
        further.append(apa.sentence((opening, q), p))
    return replace(whole, further=further, tables=tables)


def _stacked(heading: str, papers: Sequence[tuple[str, Paper | None]]) -> Iterator[Table]:
    """Tables of one title and header as one. The whole table's comes last, and gives the note."""
    kinds: dict[object, list[tuple[str, Table]]] = {}
    for name, paper in papers:
        for table in paper.tables if paper else ():
            kinds.setdefault((table.title, tuple(table.header)), []).append((name, table))
    for alike in kinds.values():
        name, last = alike[-1]
        is_shared = all(table.note == last.note for _, table in alike)
        yield last._replace(
            header=(heading, *last.header),
            rows=[[name, *row] for name, table in alike for row in table.rows],
            note=last.note if is_shared else (f"For the rows headed {name}: ", last.note),
            names=last.names + 1,
        )


def _note(segments: Mapping[str, Result | None]) -> str:
    answered = {name: result for name, result in segments.items() if result is not None}
    remarks = {
        "The rows allowed no answer for {}.": [name for name in segments if name not in answered],
        "The rows were too few to show the whole relation for {}, so the estimate may be low.": [
            name for name, result in answered.items() if not getattr(result, "resolved", True)
        ],
        "The predictions are too good to have been held out for {}.": [
            name for name, result in answered.items() if getattr(result, "too_good", False)
        ],
        f"With fewer than {FEWEST_ROWS} rows, {{}} took no part in any test.": [
            name for name, result in answered.items() if not is_comparable(result)
        ],
    }
    return " ".join(
        remark.format(apa.listing(names, "segments")) for remark, names in remarks.items() if names
    )
