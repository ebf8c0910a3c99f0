import pytest

from station import InputError
from station.images.folder import Folder
from station.images.groups import read_groups, read_table
from station.learn.dataset import fruit_numbers


@pytest.mark.parametrize(
    ("group", "says"),
    [
        ("#N/A", "spreadsheet error #N/A"),
        ("#DIV/0!", "spreadsheet error #DIV/0!"),
        ("NaN", "would make one fruit"),
        ("n/a", "would make one fruit"),
        ('"7\t8"', "control character"),
    ],
)
def test_a_group_that_is_none_is_refused_with_its_line(tmp_path, group, says):
    (tmp_path / "g.csv").write_text(f"file,group\na.jpg,1\nb.jpg,{group}\n")
    with pytest.raises(InputError, match=rf"g\.csv:3: .*{says}"):
        read_groups(tmp_path / "g.csv")


def test_an_open_quote_does_not_swallow_the_rows_after_it(tmp_path):
    (tmp_path / "g.csv").write_text('file,group\na.jpg,"1\nb.jpg,1\n')
    with pytest.raises(InputError, match="close every quote"):
        read_groups(tmp_path / "g.csv")


def test_names_that_look_alike_are_alike_but_a_file_keeps_its_own(tmp_path):
    kinds = "caf\xe9 1", "cafe\u0301 1", "caf\xe9\xa0\uff11", "caf\xe9 1\0"
    text = "file,kind\n" + "".join(f"e\u0301.jpg,{kind}\n" for kind in kinds)
    (tmp_path / "k.csv").write_text(text, encoding="utf-8")
    rows = read_table(tmp_path / "k.csv", ("file", "kind"))
    assert [cells for _, cells in rows] == [["e\u0301.jpg", "caf\xe9 1"]] * 4


def test_training_finds_the_groups_file_in_any_case(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.jpg").touch()
    (tmp_path / "Groups.CSV").write_text("file,group\na.jpg,1\nc.jpg,1\n")
    assert fruit_numbers(Folder(tmp_path))[0] == {"a.jpg": 0, "c.jpg": 0, "b.jpg": 1}
