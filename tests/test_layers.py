from pathlib import Path

import station


def test_no_package_under_the_simulator_names_it_even_in_a_string():
    """`lint-imports` sees only import statements."""
    root = Path(station.__file__).parent
    naming = (path for path in root.rglob("*.py") if "station.sim" in path.read_text("utf-8"))
    assert {path.relative_to(root).parts[0] for path in naming} == {"cli", "sim"}
