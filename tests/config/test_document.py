import pytest

from station.config import shipped
from station.config.line import load_line
from station.config.recipe import load_recipe
from station.errors import InputError

EXAMPLE = (shipped.ROOT / "config" / "line.yaml").read_text()


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "line.yaml").write_bytes(text.encode(encoding))
    return load_line(tmp_path / "line.yaml")


def line_of(text):
    return EXAMPLE[: EXAMPLE.index(text)].count("\n") + 1


@pytest.mark.parametrize(
    "path", sorted((shipped.ROOT / "config").glob("*.yaml")), ids=lambda p: p.name
)
def test_every_example_config_loads(path):
    assert load_line(path).outlets


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        (
            "speed_mm_s: 600",
            "speed_mm_s: fast",
            "belt.speed_mm_s is 'fast'. It should be a valid number",
        ),
        ("speed_mm_s: 600", "speed_mm_s: 0,6", "is '0,6'"),
        ("speed_mm_s: 600", "speed_mm_s: -1", "greater than 0"),
        ("speed_mm_s: 600", "speed_mm_s: .nan", "belt.speed_mm_s is '.nan'"),
        ("exposure_us: 200", "exposure: 200", "Did you mean exposure_us?"),
        (
            "offset_mm: 1200",
            "offset_mm: 120",
            "outlets.first.offset_mm is 120, but a fruit is graded",
        ),
        ("{output: 4,", "{output: 3,", "as outlets.premium.output is. Use a free output."),
        ("700, width_mm: 90", "700, width_mm: 9", "Fit a wider or faster paddle"),
        ("recipe: apple", "recipe: pear", "or one of: apple"),
        ("format: 1", "format: 2", "Upgrade station"),
        ("counts_per_mm: 2", "speed_mm_s: 2", "is already set on line"),
        ("  counts_per_mm: 2", "\tcounts_per_mm: 2", "Indent with spaces"),
        ("- offset_mm: 150", "- offset_mm: 20", "Move the camera"),
    ],
)
def test_an_error_gives_the_file_the_line_and_the_remedy(tmp_path, old, new, says):
    with pytest.raises(InputError) as error:
        load(tmp_path, EXAMPLE.replace(old, new, 1))
    assert str(error.value).startswith(f"{tmp_path / 'line.yaml'}:{line_of(old)}: ")
    assert says in str(error.value)


def test_a_missing_setting_is_explained(tmp_path):
    with pytest.raises(InputError, match=r"belt\.counts_per_mm is missing.*null if there is none"):
        load(tmp_path, EXAMPLE.replace("  counts_per_mm: 2\n", ""))


def test_a_serial_number_keeps_its_leading_zeros(tmp_path):
    config = load(tmp_path, EXAMPLE.replace('"00000001"', "0123"))
    assert config.stations[0].camera.serial == "0123"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_notepad_reads_the_same(tmp_path, encoding):
    assert load(tmp_path, EXAMPLE.replace("\n", "\r\n"), encoding) == load(tmp_path, EXAMPLE)


def test_paths_are_taken_from_the_files_own_folder(tmp_path):
    config = load(tmp_path, EXAMPLE.replace("/var/lib/station/lane1", "lane1"))
    assert config.state_dir == tmp_path / "lane1"


def test_aliases_that_multiply_without_end_are_refused(tmp_path):
    lines = ["a0: &a0 [1, 1]"] + [f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]" for i in range(1, 40)]
    with pytest.raises(InputError, match="too many values"):
        load(tmp_path, "\n".join(lines))


@pytest.mark.parametrize(
    ("last", "says"),
    [
        ("? *a11\n: 1", "a name in the file is a list"),
        ("grades: {*a11 : 1}", "a name in grades is a list"),
        (f"? {'x' * 300}\n: 1", "over 200 letters"),
    ],
)
def test_a_name_is_never_expanded(tmp_path, last, says):
    lines = ["a0: &a0 [1, 1]"] + [f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]" for i in range(1, 12)]
    with pytest.raises(InputError, match=says):
        load(tmp_path, "\n".join([*lines, last]))


def test_aliases_of_one_long_text_are_refused(tmp_path):
    with pytest.raises(InputError, match="Check its aliases"):
        load(tmp_path, f"a: &a {'x' * 20_000}\nb: [{', '.join(['*a'] * 100)}]")


def test_sections_merge_as_yaml_has_them(tmp_path):
    (tmp_path / "r.yaml").write_text(
        "name: r\ngrades:\n  a: &a {max_defect_pct: 1, max_decay_pct: 0}\n"
        "  b: &b {<<: *a, max_defect_pct: 2, max_green_pct: 9}\n"
        "  c: {<<: [*a, *b], max_decay_pct: 3}\n"
    )
    assert load_recipe(tmp_path / "r.yaml").grades["c"].bounds() == {
        "max_defect_pct": 1,
        "max_decay_pct": 3,
        "max_green_pct": 9,
    }


def test_six_stations_are_told_the_most(tmp_path):
    more = "  - {offset_mm: 99, camera: {driver: simulated}}\n" * 4
    with pytest.raises(InputError, match=r"stations has 6 entries, and the most is 4\. Remove 2"):
        load(tmp_path, EXAMPLE.replace("stations:\n", f"stations:\n{more}"))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("grades: {good: }", "grades has too few entries. Give at least 2"),
        ("grades: {a: , ' ': }", "grades has the name ''. It should not be blank."),
        (f"grades: {{a: , {'b' * 61}: }}", "It should have at most 60 letters."),
        ("grades: {a: , b: }\npossible_mm: [1, 2, 3]", "has 3 entries, and the most is 2."),
        ("grades: {a: , b: }\npossible_mm: [1]", "possible_mm has too few values. Give them all"),
        ("grades: {a: , b: }\nfeatures: colour", "It should be a list, in [brackets]"),
        ("grades: {a: {diameter_or_weight: maybe}, b: }", "It should be true or false"),
    ],
)
def test_a_wrong_count_or_kind_is_put_in_plain_words(tmp_path, text, says):
    (tmp_path / "r.yaml").write_text(f"name: r\n{text}\n")
    with pytest.raises(InputError) as error:
        load_recipe(tmp_path / "r.yaml")
    assert says in str(error.value)


@pytest.mark.parametrize(
    ("grades", "says"),
    [
        ("{recheck: , bad: }", "doubtful fruit's outlet"),
        ("{reject: , good: }", "Put it last"),
        ("{good: {min_diameter_mm: 9, max_diameter_mm: 3}, bad: }", "Swap them"),
        ("{good: {max_defects: 3}, bad: }", "Did you mean max_defect_pct?"),
        ("{good: {Max-Gren-Pct: 3}, bad: }", "Did you mean max_green_pct?"),
        ("{good: {max_russet_pct: 3}, bad: }", "Did you mean max_blemish_pct?"),
        ("{good: {max_bruise_pct: 3}, bad: }", "Did you mean max_damage_pct?"),
        ("{good: {max_rot_pct: 3}, bad: }", "Did you mean max_decay_pct?"),
        ("{good: {max_sunburn_pct: 3}, bad: }", "Use one of: "),
        ("{good: {max_blush_pct: 3}, bad: }", "Use one of: "),
    ],
)
def test_a_recipe_that_could_mislead_is_refused(tmp_path, grades, says):
    (tmp_path / "r.yaml").write_text(f"name: r\nmodel: apple\ngrades: {grades}\n")
    with pytest.raises(InputError, match=r"r\.yaml:3: ") as error:
        load_recipe(tmp_path / "r.yaml")
    assert says in str(error.value)
