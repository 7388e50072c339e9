import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of outside reference data, which is not part of the project."""
    folder = os.environ.get("VARSHARE_REFERENCE")
    if not folder:
        pytest.skip("VARSHARE_REFERENCE does not name the folder of outside reference data")
    return Path(folder)


@pytest.fixture(scope="session")
def published(reference):
    """R's answers by name. `path` is the data; `close(key)` matches within the case's tolerance."""

    def prepared(case):
        def close(key, expected=None):
            tolerance = case["tolerance"].get(key, case["tolerance"]["default"])
            expected = case["expected"][key] if expected is None else expected
            return pytest.approx(expected, rel=tolerance, abs=tolerance)

        return case | {"path": reference / "published" / case["data"], "close": close}

    cases = json.loads((reference / "published" / "cases.json").read_text())
    return {case["name"]: prepared(case) for case in cases}


@pytest.fixture(scope="session")
def nist(reference):
    """NIST's certified answers by name, each with the `path` of its data."""
    certified = json.loads((reference / "nist" / "certified.json").read_text())
    return {n: case | {"path": reference / "nist" / f"{n}.csv"} for n, case in certified.items()}


@pytest.fixture(scope="session")
def penguins():
    return Path(__file__).parent.parent / "examples" / "penguins.csv"


class Run(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command in this process."""
    from varshare.cli.main import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Run(stopped.value.code or 0, *capsys.readouterr())

    return run
