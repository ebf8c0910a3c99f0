from tools.benchmarks import million


def test_a_short_season_of_every_fault_misroutes_none_and_records_all(tmp_path):
    result = million.run(3000, tmp_path)
    assert million.failures(result) == []
    assert result["wraps"]["position"] and result["wraps"]["time"]
