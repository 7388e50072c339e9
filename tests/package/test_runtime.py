import ast
import gc
import multiprocessing
import operator
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pytest

import varshare as vs
from varshare.runtime.compiled import kernel
from varshare.runtime.lanes import fold_in_lanes
from varshare.runtime.threads import thread_count

PACKAGE = Path(vs.__file__).parent


def python(code, **options):
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert run.returncode == 0, run.stderr
    return run.stdout.strip()


@pytest.mark.parametrize("module", ["varshare", "varshare.cli.main"])
def test_import_loads_no_heavy_library(module):
    heavy = "{'numpy', 'numba', 'scipy', 'pyarrow', 'pandas', 'sklearn', 'matplotlib'}"
    assert python(f"import sys, {module}; print(sorted({heavy} & set(sys.modules)))") == "[]"


def test_stub_lists_the_names_that_can_be_imported():
    stub = ast.parse((PACKAGE / "__init__.pyi").read_text())
    typed = {a.name for node in stub.body if isinstance(node, ast.ImportFrom) for a in node.names}
    assert typed == {getattr(vs, name).__name__ for name in vs.__all__}


def jobs():
    """Calls large enough to use threads of their own."""
    rng = np.random.default_rng(0)
    g = rng.integers(9, size=600_000)
    y = g + rng.normal(size=len(g))
    curve = partial(vs.explain, y=y[:300], x=rng.normal(size=300) + g[:300])
    return [*(partial(call, None, y, g) for call in (vs.groups, vs.score, vs.fit)), curve]


def test_calls_from_several_threads_agree():
    calls = jobs()
    with ThreadPoolExecutor(4) as pool:
        shares = [result.share for result in pool.map(operator.call, calls * 4)]
    assert shares == pytest.approx([call().share for call in calls] * 4, abs=1e-12)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_calls_work_in_child_processes(method):
    calls = jobs()
    expected = [call().share for call in calls]
    with multiprocessing.get_context(method).Pool(1) as pool:
        results = pool.map_async(operator.call, calls).get(timeout=120)
    assert [result.share for result in results] == pytest.approx(expected, abs=1e-12)


def test_thread_limit_and_affinity_are_respected(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 2, 5}, raising=False)
    for limit, expected in [("", 3), ("2", 2), ("64", 3)]:
        monkeypatch.setenv("VARSHARE_THREADS", limit)
        assert thread_count() == expected
        lanes = fold_in_lanes(iter(range(9)), lambda *step: step[-1](threading.current_thread))
        assert len(set(lanes)) == expected
    monkeypatch.setenv("VARSHARE_THREADS", "many")
    with pytest.raises(vs.VarshareError, match="VARSHARE_THREADS"):
        thread_count()


def test_interrupt_stops_every_lane():
    def step(state, index, item, in_order):
        if index == 6:
            raise KeyboardInterrupt
        return in_order(lambda: seen.append(index))

    seen = []
    with pytest.raises(KeyboardInterrupt):
        fold_in_lanes(iter(range(1_000)), step)
    assert max(seen, default=0) < 6


@pytest.mark.skipif(not hasattr(os, "getuid"), reason="the private cache needs POSIX permissions")
def test_unwritable_install_and_home_still_compile_only_once(tmp_path):
    install = shutil.copytree(PACKAGE, tmp_path / "varshare", ignore=lambda *_: ["__pycache__"])
    # Files where the folders should be stop even the superuser, whom permissions do not.
    for blocked in [tmp_path / "home", *(p.parent / "__pycache__" for p in install.rglob("*.py"))]:
        blocked.touch()
    environment = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    code = (
        "import varshare as vs; from varshare.summaries.error_moments import _sums;"
        "print(vs.r2_score([1., 3.], [1., 2.]), len(_sums.stats.cache_misses))"
    )
    assert [python(code, cwd=tmp_path, env=environment) for _ in range(2)] == ["0.5 1", "0.5 0"]


def test_other_code_still_compiles_after_a_call():
    vs.r2_score([1, 2, 3], [1, 2, 4])
    exec("def next_number(x): return x + 1", namespace := {})
    assert numba.njit(namespace["next_number"])(1) == 2


def test_switching_numba_off_is_refused_in_words():
    code = (
        "import varshare as vs\ntry: vs.r2_score([1, 2], [1, 3])\nexcept ValueError as e: print(e)"
    )
    assert "NUMBA_DISABLE_JIT is set" in python(code, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})


@pytest.mark.parametrize("collects", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was_even_when_it_fails(collects):
    def allocate(size):
        return np.zeros(size)

    (gc.enable if collects else gc.disable)()
    try:
        with pytest.raises(Exception, match="nopython"):
            kernel(allocate)(3)
        assert gc.isenabled() == collects
    finally:
        gc.enable()


def test_kernel_is_compiled_again_when_its_cache_is_stale_damaged_or_unwritable(tmp_path):
    install = shutil.copytree(PACKAGE, tmp_path / "varshare", ignore=lambda *_: ["__pycache__"])
    (install / "outer.py").write_text(
        "from varshare.inner import STEP\nfrom varshare.runtime.compiled import kernel\n"
        "@kernel\ndef advance(x): return x + STEP"
    )

    def answer_and_compilations(step, first=""):
        (install / "inner.py").write_text(f"STEP = {step}")
        code = (
            "from varshare.outer import advance; print(advance(0), len(advance.stats.cache_misses))"
        )
        return python(first + code, cwd=tmp_path, env={"PYTHONDONTWRITEBYTECODE": "1"})

    assert [answer_and_compilations(step) for step in (1, 1, 2)] == ["1 1", "1 0", "2 1"]
    (stored,) = install.rglob("outer.*.nbc")
    stored.write_bytes(stored.read_bytes()[:200])
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99));"
    firsts = (full_disk, "", "") if os.name == "posix" else ("", "")
    assert [answer_and_compilations(2, first) for first in firsts][-2:] == ["2 1", "2 0"]


def test_blas_limit_holds_on_any_thread_and_is_lifted():
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import ThreadpoolController

    from varshare.runtime.threads import single_threaded_blas

    def counts():
        return {
            each["num_threads"] for each in ThreadpoolController().select(user_api="blas").info()
        }

    def limited():
        with single_threaded_blas():
            return counts()

    limited()
    before = counts()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(limited).result() == {1}
    assert counts() == before
