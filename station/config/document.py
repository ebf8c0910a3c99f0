"""YAML files checked against a schema, with errors that give the line and the remedy."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, get_args

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from station.config.spelling import meant
from station.errors import InputError
from station.files import write_whole

MAX_BYTES = 1_000_000
MAX_VALUES = 50_000
MAX_DEPTH = 20
MAX_NAME = 200
_MOST_PROBLEMS = 20
_WANTED = {
    "tuple_type": "be a list, in [brackets] or with a dash before each entry",
    "string_type": "be text",
    "string_too_short": "not be blank",
    "string_too_long": "have at most {max_length} letters",
    "string_pattern_mismatch": "match {pattern}",
    "path_type": "be a path",
    "bool_type": "be true or false",
    "bool_parsing": "be true or false",
}

Key = tuple[str | int, ...]


class Section(BaseModel):
    """Part of a file. It is immutable, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class SettingError(ValueError):
    """Raised by a section's validator to blame one of the keys inside it."""

    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = info.context or Path()
    return folder / path.expanduser()


RelativePath = Annotated[Path, AfterValidator(_beside_the_file)]


def read[SectionT: Section](path: Path, schema: type[SectionT]) -> SectionT:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over {MAX_BYTES:,} bytes. Is it the right file?")
        root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{path}:{line}: {error.problem}. Indent with spaces, put a space after each colon, "
            "and close every quote and bracket."
        ) from None
    except yaml.YAMLError, RecursionError:
        raise InputError(f"{path} is not YAML text. Save it as UTF-8.") from None
    reader = _Reader(path)
    content = reader.plain(root, ()) if root else {}
    try:
        return schema.model_validate(content, context=path.absolute().parent)
    except ValidationError as invalid:
        # A list whose items are all wrong is also "too short", which would only mislead.
        errors = [e for e in invalid.errors() if e["type"] != "too_short" or not e["input"]]
        shown = (errors or invalid.errors())[:_MOST_PROBLEMS]
        problems = [_explain(error, schema, reader.lines) for error in shown]
        raise InputError(
            "\n".join(f"{path}:{n}: {text}" for n, text in sorted(set(problems)))
        ) from None


def checked[SectionT: Section](content: object, schema: type[SectionT]) -> SectionT:
    """Settings that come from no file, such as a form's."""
    try:
        return schema.model_validate(content)
    except ValidationError as invalid:
        raise InputError(" ".join(_explain(e, schema, {})[1] for e in invalid.errors())) from None


def write(path: Path, section: Section, keep_none: bool = False) -> None:
    content = section.model_dump(mode="json", exclude_none=not keep_none)
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None)
    write_whole(path, text.encode())


@dataclass
class _Reader:
    """An alias costs what it stands for, each time, so a small file cannot become a vast one."""

    path: Path
    lines: dict[Key, int] = field(default_factory=dict)
    letters: int = 0

    def plain(self, node: yaml.Node, key: Key) -> object:
        """The node as dicts, lists and strings, noting each key's line.

        Scalars stay text for the schema to convert. YAML's own guesses would read the serial
        number 0123 as 83 and a grade named "no" as False.
        """
        self.lines.setdefault(key, node.start_mark.line + 1)
        if len(self.lines) > MAX_VALUES or len(key) > MAX_DEPTH or self.letters > MAX_BYTES:
            raise InputError(
                f"{self.path} has too many values, or nests them too deep. Check its aliases."
            )
        if isinstance(node, yaml.SequenceNode):
            return [self.plain(item, (*key, i)) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            self.letters += len(node.value)
            return None if node.tag.endswith(":null") else node.value.replace("\xa0", " ")
        mapping = {}
        for name_node, value in node.value:
            name = self._name(name_node, key)
            mapping[name] = self.plain(value, (*key, name))
        merged: Any = mapping.get("<<")
        parents = merged if isinstance(merged, list) else [merged]
        if all(isinstance(parent, dict) for parent in parents):
            del mapping["<<"]
            for parent in parents:
                mapping = parent | mapping
        return mapping

    def _name(self, node: yaml.Node, parent: Key) -> str:
        line = node.start_mark.line + 1
        if not isinstance(node, yaml.ScalarNode) or len(node.value) > MAX_NAME:
            raise InputError(
                f"{self.path}:{line}: a name in {_dotted(parent)} is a list, a section or over "
                f"{MAX_NAME} letters. Put a plain name before each colon, and check its aliases."
            )
        name: str = node.value.replace("\xa0", " ").strip()
        if (key := (*parent, name)) in self.lines:
            raise InputError(
                f"{self.path}:{line}: {_dotted(key)} is already set on line {self.lines[key]}. "
                "Keep one."
            )
        self.lines[key] = line
        return name


def _explain(error: ErrorDetails, schema: type[Section], lines: dict[Key, int]) -> tuple[int, str]:
    key, cause = error["loc"], error.get("ctx", {}).get("error")
    kind, given, bounds = error["type"], error["input"], error.get("ctx", {})
    siblings = _fields(schema, key[:-1])
    meaning = _meaning(schema, key)
    aside = f" ({meaning})" if meaning else ""
    if isinstance(cause, SettingError):
        key, problem = (*key, *cause.key), str(cause)
    elif key == ("format",):
        problem = f"is {given!s:.60}, which this release cannot read. Upgrade station."
    elif key[-1:] == ("[key]",):
        key, problem = key[:-2], f"has the name {given!r:.70}. {_wanted(error)}."
    elif kind == "extra_forbidden":
        close = meant(str(key[-1]), siblings)
        remedy = f"Did you mean {close}?" if close else f"Use one of: {', '.join(siblings)}."
        problem = f"is not a setting. {remedy}"
    elif kind == "missing" and isinstance(given, list):
        key, problem = key[:-1], "has too few values. Give them all"
        problem += f": {whole}." if (whole := _meaning(schema, key)) else "."
    elif kind == "missing":
        problem = f"is missing. Add it{f': {meaning}' if meaning else ''}."
    elif kind == "too_long":
        most = bounds["max_length"]
        problem = (
            f"has {len(given)} entries, and the most is {most}. Remove {len(given) - most}{aside}."
        )
    elif kind == "too_short":
        problem = f"has too few entries. Give at least {bounds['min_length']}{aside}."
    elif kind in ("model_type", "dict_type"):
        problem = "should hold indented `name: value` lines."
    else:
        problem = f"is {'empty' if given is None else f'{given!r:.60}'}. {_wanted(error)}{aside}."
    line = next((lines[key[:n]] for n in range(len(key), -1, -1) if key[:n] in lines), 1)
    return line, f"{_dotted(key)} {problem}"


def _wanted(error: ErrorDetails) -> str:
    """What a value should be, with none of Python's names for things."""
    if wording := _WANTED.get(error["type"]):
        return f"It should {wording.format_map(error.get('ctx', {}))}"
    return error["msg"].replace("Input should", "It should").split(", unable")[0]


def _meaning(schema: type[Section], key: Key) -> str | None:
    return _fields(schema, key[:-1]).get(str(key[-1])) if key else None


def _fields(annotation: Any, key: Key) -> dict[str, str | None]:
    """The names and descriptions of the settings in the section at `key`."""
    if isinstance(annotation, type) and issubclass(annotation, Section):
        fields = annotation.model_fields
        if not key:
            return {name: field.description for name, field in fields.items()}
        if key[0] in fields:
            return _fields(fields[str(key[0])].annotation, key[1:])
        return _fields(annotation, key[1:])  # a list index, or a name that the user chose
    return next((found for part in get_args(annotation) if (found := _fields(part, key))), {})


def _dotted(key: Key) -> str:
    return ".".join(str(part) for part in key) or "the file"
