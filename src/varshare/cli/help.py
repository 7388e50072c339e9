"""A command's options: none is given twice by mistake, and the help has them under headings."""

from collections import Counter
from typing import Any

from typer.core import TyperCommand

from varshare.cli.options import DESIGN, INTERVAL, OUTPUT, READING
from varshare.errors import VarshareError

OWN = "Options"
HEADINGS = {
    "How the rows were sampled": DESIGN,
    "Output": (*INTERVAL, *OUTPUT, "at", "help"),
    "Reading the file": [name for name in READING if name != "by"],
}
REPEATS = "* Repeat the option for more, as in {0} a {0} b."


class SectionedCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The parser would keep the last of two values, and so answer another question."""
        for each, times in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if times > 1 and not (each.multiple or getattr(each, "is_flag", False)):
                raise VarshareError(
                    f"{each.opts[0]} is given {times} times, but {self.name} takes one. Run it "
                    "once for each."
                )
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        files = [each.metavar or "" for each in self.params if each.param_type_name == "argument"]
        return [*files, "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        heading_of = {name: heading for heading, names in HEADINGS.items() for name in names}
        sections: dict[str, list[tuple[str, str]]] = {each: [] for each in (OWN, *HEADINGS)}
        repeatable = []
        for each in self.get_params(ctx):
            flags, text = each.get_help_record(ctx) or ("", "")
            if each.param_type_name == "argument":
                flags = each.metavar or ""
            elif each.multiple:
                flags += " *"
                repeatable.append(each.opts[0])
            sections[heading_of.get(each.name or "", OWN)].append((flags, text))
        for heading, rows in sections.items():
            if rows:
                with formatter.section(heading):
                    formatter.write_dl(rows, col_max=24)
        if repeatable:
            formatter.write_paragraph()
            formatter.write_text(REPEATS.format(repeatable[0]))
