"""Compiled kernels are never stale."""

from planner.kernels.runtime.jit import source_digest


def test_a_change_to_anything_imported_gives_a_kernel_a_new_cache(tmp_path):
    def digest(version, constant, unrelated):
        package = tmp_path / version / "planner/kernels/time"
        package.mkdir(parents=True)
        (package / "caller.py").write_text("from planner.kernels.time.callee import (\n    f,\n)\n")
        (package / "callee.py").write_text("from planner.units import DAY_S\n")
        (package / "other.py").write_text(unrelated)
        (package.parents[1] / "units.py").write_text(constant)
        return source_digest("planner.kernels.time.caller", tmp_path / version)

    assert digest("a", "DAY_S = 1", "") == digest("b", "DAY_S = 1", "x = 2") != digest("c", "DAY_S = 2", "")
