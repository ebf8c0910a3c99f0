from station.vision import editions
from station.vision.editions import clear_out, edition


def test_only_todays_kernels_are_left_in_a_cache(tmp_path):
    today = edition("station.vision.quality")
    kept = {f"quality._exposure_{today}-35.py311.nbi", "quality.cpython-311.pyc"}
    old = {"quality._exposure_00000000-35.py311.1.nbc", f"moved.away_{today}-1.py311.nbi"}
    for name in kept | old:
        (tmp_path / name).touch()
    clear_out(str(tmp_path), "station.vision")
    assert {path.name for path in tmp_path.iterdir()} == kept


def test_an_edition_follows_a_module_that_is_imported_by_its_own_name(tmp_path, monkeypatch):
    monkeypatch.setattr(editions, "_ROOT", tmp_path)
    (folder := tmp_path / "station/vision/made").mkdir(parents=True)
    (folder / "outer.py").write_text("from station.vision.made import inner\n")
    seen = set()
    for source in ("A = 1", "A = 2"):
        (folder / "inner.py").write_text(source)
        edition.cache_clear()
        seen.add(edition("station.vision.made.outer"))
    edition.cache_clear()
    assert len(seen) == 2
