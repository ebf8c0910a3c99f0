import pytest

from tools.benchmarks import million


@pytest.mark.parametrize("rollers", [False, True])
def test_a_short_season_of_every_fault_misroutes_none_and_records_all(tmp_path, rollers):
    result = million.run(3000, tmp_path, rollers)
    assert million.failures(result) == []
    assert result["wraps"]["position"] and result["wraps"]["time"]
