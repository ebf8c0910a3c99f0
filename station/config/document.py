"""YAML files checked against a schema, with errors that give the line and the remedy."""

import difflib
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo
from pydantic_core import ErrorDetails

from station.errors import InputError
from station.files import write_whole

MAX_BYTES = 1_000_000
MAX_VALUES = 50_000
MAX_DEPTH = 20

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
SectionT = TypeVar("SectionT", bound=Section)


def read(path: Path, schema: type[SectionT]) -> SectionT:
    lines: dict[Key, int] = {}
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
    except (yaml.YAMLError, RecursionError):
        raise InputError(f"{path} is not YAML text. Save it as UTF-8.") from None
    content = _plain(root, (), lines, path) if root else {}
    try:
        return schema.model_validate(content, context=path.absolute().parent)
    except ValidationError as invalid:
        # A list whose items are all wrong is also "too short", which would only mislead.
        errors = [e for e in invalid.errors() if e["type"] != "too_short" or not e["input"]]
        problems = [_explain(error, schema, lines) for error in errors or invalid.errors()]
        raise InputError("\n".join(f"{path}:{n}: {text}" for n, text in sorted(problems))) from None


def checked(content: object, schema: type[SectionT]) -> SectionT:
    """Settings that come from no file, such as a form's."""
    try:
        return schema.model_validate(content)
    except ValidationError as invalid:
        raise InputError(" ".join(_explain(e, schema, {})[1] for e in invalid.errors())) from None


def write(path: Path, section: Section) -> None:
    content = section.model_dump(mode="json", exclude_none=True)
    text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True, default_flow_style=None)
    write_whole(path, text.encode())


def _plain(node: yaml.Node, key: Key, lines: dict[Key, int], path: Path) -> object:
    """The node as dicts, lists and strings, noting each key's line.

    Scalars stay text for the schema to convert. YAML's own guesses would read the serial
    number 0123 as 83 and a grade named "no" as False.
    """
    lines.setdefault(key, node.start_mark.line + 1)
    if len(lines) > MAX_VALUES or len(key) > MAX_DEPTH:
        raise InputError(f"{path} has too many values, or nests them too deep. Check its aliases.")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, (*key, i), lines, path) for i, item in enumerate(node.value)]
    if isinstance(node, yaml.ScalarNode):
        return None if node.tag.endswith(":null") else node.value.replace("\xa0", " ")
    mapping: dict[str, object] = {}
    inherited: dict[str, object] = {}
    for name, value in node.value:
        child, line = (*key, str(name.value)), name.start_mark.line + 1
        if child in lines:
            raise InputError(
                f"{path}:{line}: {_dotted(child)} is already set on line {lines[child]}. Keep one."
            )
        lines[child] = line
        content = _plain(value, child, lines, path)
        if name.value == "<<" and isinstance(content, dict):
            inherited = content
        else:
            mapping[str(name.value)] = content
    return inherited | mapping


def _explain(error: ErrorDetails, schema: type[Section], lines: dict[Key, int]) -> tuple[int, str]:
    key, cause = error["loc"], error.get("ctx", {}).get("error")
    siblings = _fields(schema, key[:-1])
    meaning = siblings.get(str(key[-1])) if key else None
    if isinstance(cause, SettingError):
        key, problem = (*key, *cause.key), str(cause)
    elif key == ("format",):
        problem = f"is {error['input']}, which this release cannot read. Upgrade station."
    elif error["type"] == "extra_forbidden":
        close = difflib.get_close_matches(str(key[-1]).lower(), siblings, n=1)
        remedy = f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(siblings)}."
        problem = f"is not a setting. {remedy}"
    elif error["type"] == "missing":
        problem = f"is missing. Add it{f': {meaning}' if meaning else ''}."
    elif error["type"] in ("model_type", "dict_type"):
        problem = "should hold indented `name: value` lines."
    else:
        given = "empty" if error["input"] is None else f"{error['input']!r:.60}"
        wanted = error["msg"].replace("Input should", "It should").replace("tuple", "[list]")
        problem = f"is {given}. {wanted.split(', unable')[0]}{f' ({meaning})' if meaning else ''}."
    line = next((lines[key[:n]] for n in range(len(key), -1, -1) if key[:n] in lines), 1)
    return line, f"{_dotted(key)} {problem}"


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
