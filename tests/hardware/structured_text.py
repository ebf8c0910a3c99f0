"""Runs the Structured Text that tools/plc uses, by translating it to Python.

It is stricter than most PLCs: operands must have one type, an index must be in range, integers
wrap at their type's width in every operation, and AND and OR always evaluate both sides.
"""

import copy
import functools
from types import SimpleNamespace

import lark

_GRAMMAR = r"""
start: (constants | struct | function | block)*
constants: "VAR_GLOBAL" "CONSTANT" variable* "END_VAR"
struct: "TYPE" NAME ":" "STRUCT" variable* "END_STRUCT" ";" "END_TYPE"
function: "FUNCTION" NAME ":" NAME sections body "END_FUNCTION"
block: "FUNCTION_BLOCK" NAME sections body "END_FUNCTION_BLOCK"
sections: section*
!section: ("VAR" "RETAIN"? | "VAR_INPUT" | "VAR_OUTPUT" | "VAR_IN_OUT") variable* "END_VAR"
variable: NAME ":" (NAME | array) [":=" either] ";"
array: "ARRAY" "[" "0" ".." either "]" "OF" NAME
body: (statement ";")*
?statement: place ":=" either -> assign
    | call -> do
    | "IF" either "THEN" body ("ELSIF" either "THEN" body)* ["ELSE" body] "END_IF" -> branch
    | "CASE" either "OF" (NUMBER ":" body)+ "END_CASE" -> case
    | "FOR" place ":=" either "TO" either ["BY" either] "DO" body "END_FOR" -> count
    | "WHILE" either "DO" body "END_WHILE" -> repeat
    | "EXIT" -> leave
!?either: both | either "OR" both -> binary
!?both: equal | both "AND" equal -> binary
!?equal: order | equal ("=" | "<>") order -> binary
!?order: sum | order ("<" | ">" | "<=" | ">=") sum -> binary
!?sum: product | sum ("+" | "-") product -> binary
!?product: unary | product ("*" | "/" | "MOD") unary -> binary
?unary: "NOT" unary -> negation | "-" NUMBER -> negative | NUMBER -> number
    | "TRUE" -> true | "FALSE" -> false | "(" either ")" | call | place
call: NAME "(" either ("," either)* ")"
?place: NAME -> name | place "." NAME -> member | place "[" either "]" -> element
NAME: /[A-Za-z_]\w*/
NUMBER: /\d+/
%ignore /\(\*.*?\*\)/s
%ignore /\s+/
"""
_RANGES = {"UINT": (0, 2**16), "UDINT": (0, 2**32), "DWORD": (0, 2**32), "DINT": (-(2**31), 2**32)}
_OPERATORS = {"OR": "|", "AND": "&", "=": "==", "<>": "!=", "MOD": "%"}
_LITERAL = "any integer"


@functools.cache
def _parsed(source):
    return lark.Lark(_GRAMMAR, parser="lalr").parse(source)


def _checked(value, least, span):
    assert least <= value < least + span, f"{value} is out of range"
    return value


def _common(a, b):
    assert a == b or (_LITERAL in (a, b) and {a, b} & set(_RANGES)), f"{a} is mixed with {b}"
    return b if a == _LITERAL else a


def _wrapped(code, kind):
    least, span = _RANGES.get(kind, (0, 0))
    return f"(({code}) - {least}) % {span} + {least}" if span else code


class Program:
    """`constants` replace the source's own."""

    def __init__(self, source, **constants):
        self._constants, self._structs, self._functions, self._blocks = {}, {}, {}, {}
        self._python = {"_checked": _checked, "_copy": copy.copy, "_new": self._new}
        for unit in _parsed(source).children:
            if unit.data == "constants":
                for name, kind, value in (each.children for each in unit.children):
                    self._constants[name] = constants.get(name, self._constant(value)), str(kind)
            elif unit.data == "struct":
                self._structs[unit.children[0]] = self._variables(unit.children[1:])
            else:
                self._compile(unit)

    def instance(self, name):
        """A function block's variables, and what calls it once."""
        memory = SimpleNamespace(**{n: self._new(kind) for n, kind in self._blocks[name].items()})
        return memory, functools.partial(self._python[name], memory)

    def _constant(self, tree):
        return eval(self._value(tree)[0])

    def _variables(self, trees):
        declared = [each.children for each in trees if isinstance(each, lark.Tree)]
        assert not any(initial for _, _, initial in declared), "only constants have values"
        return {str(name): self._type(kind) for name, kind, _ in declared}

    def _type(self, kind):
        if isinstance(kind, lark.Tree):
            return self._constant(kind.children[0]) + 1, str(kind.children[1])
        return str(kind)

    def _new(self, kind):
        if isinstance(kind, tuple):
            return [self._new(kind[1]) for _ in range(kind[0])]
        if kind in self._structs:
            return SimpleNamespace(**{n: self._new(k) for n, k in self._structs[kind].items()})
        return False if kind == "BOOL" else 0

    def _compile(self, unit):
        name, *result, sections, body = unit.children
        own, given = {}, {}
        for section in sections.children:
            (own if section.children[0] == "VAR" else given).update(
                self._variables(section.children)
            )
        own |= {str(name): str(kind) for kind in result}
        self._scope, self._prefix = own | given, "v_" if result else "memory."
        folded = [each.lower() for each in (*self._scope, *self._constants)]
        assert len(set(folded)) == len(folded), f"two names in {name} differ only in case"
        if result:
            self._functions[name] = list(given.values()), own[name]
            lines = [f"def {name}({', '.join(f'v_{each}' for each in given)}):"]
            lines += [f"  v_{each} = {self._new(kind)}" for each, kind in own.items()]
            lines += [*self._body(body), f"  return v_{name}"]
        else:
            self._blocks[name] = self._scope
            lines = [f"def {name}(memory):", *self._body(body)]
        exec("\n".join(lines), self._python)

    def _body(self, tree):
        return [f"  {line}" for each in tree.children for line in self._statement(each)]

    def _statement(self, tree):
        match tree.data, tree.children:
            case "assign", [place, value]:
                target, kind = self._value(place)
                code = self._as(value, kind)
                whole = kind in self._structs or isinstance(kind, tuple)
                yield f"{target} = _copy({code})" if whole else f"{target} = {code}"
            case "do", [call]:
                yield self._value(call)[0]
            case "branch", [*arms, otherwise]:
                for i, (test, body) in enumerate(zip(arms[::2], arms[1::2], strict=True)):
                    yield from (f"{'el' * bool(i)}if {self._as(test, 'BOOL')}:", *self._body(body))
                yield from ("else:", *self._body(otherwise)) if otherwise else ()
            case "case", [subject, *arms]:
                yield f"match {self._value(subject)[0]}:"
                for label, body in zip(arms[::2], arms[1::2], strict=True):
                    yield from (f"  {line}" for line in (f"case {label}:", *self._body(body)))
            case "count", [place, first, last, by, body]:
                (counter, kind), step = self._value(place), self._constant(by) if by else 1
                span = f"{self._as(first, kind)}, {self._as(last, kind)} + {step}, {step}"
                yield from (f"for {counter} in range({span}):", *self._body(body))
            case "repeat", [test, body]:
                yield from (f"while {self._as(test, 'BOOL')}:", *self._body(body))
            case "leave", []:
                yield "break"

    def _as(self, tree, wanted):
        code, kind = self._value(tree)
        assert _common(kind, wanted) == wanted
        if kind == _LITERAL:
            _checked(eval(code), *_RANGES[wanted])
        return code

    def _value(self, tree):
        """An expression's Python, and its type."""
        match tree.data, tree.children:
            case (("number" | "negative"), [digits]):
                return "-" * (tree.data == "negative") + digits, _LITERAL
            case (("true" | "false"), []):
                return tree.data.title(), "BOOL"
            case "negation", [operand]:
                return f"(not {self._as(operand, 'BOOL')})", "BOOL"
            case "name", [name] if name in self._constants:
                return str(self._constants[name][0]), self._constants[name][1]
            case "name", [name]:
                return self._prefix + name, self._scope[name]
            case "member", [place, name]:
                code, kind = self._value(place)
                return f"{code}.{name}", self._structs[kind][name]
            case "element", [place, index]:
                code, (length, kind) = self._value(place)
                return f"{code}[_checked({self._as(index, 'DINT')}, 0, {length})]", kind
            case "binary", [left, operator, right]:
                return self._binary(self._value(left), operator, self._value(right))
            case "call", [name, *arguments]:
                return self._call(name, arguments)
        raise AssertionError(tree)

    def _binary(self, left, operator, right):
        kind = _common(left[1], right[1])
        code = f"{left[0]} {_OPERATORS.get(operator, operator)} {right[0]}"
        if operator in ("+", "-", "*", "/", "MOD"):
            assert kind not in ("BOOL", "DWORD"), f"{operator} takes numbers"
            return f"({_wrapped(f'int({code})', kind)})", kind
        assert kind == "BOOL" or operator not in ("AND", "OR")
        return f"({code})", "BOOL"

    def _call(self, name, arguments):
        if name in self._functions:
            kinds, result = self._functions[name]
            given = (self._as(*pair) for pair in zip(arguments, kinds, strict=True))
            return f"{name}({', '.join(given)})", result
        if "_TO_" in name:
            source, result = name.split("_TO_")
            code = self._as(*arguments, source)
            if "DWORD" in name:  # only a string of bits is converted with no overflow
                return f"({_wrapped(code, result)})", result
            return f"_checked(int({code}), *{_RANGES[result]})", result
        (a, first), (b, second) = map(self._value, arguments[-2:])
        if name == "SEL":
            return f"({a}, {b})[{self._as(arguments[0], 'BOOL')}]", _common(first, second)
        return f"{ {'MIN': 'min', 'MAX': 'max'}[name] }({a}, {b})", _common(first, second)
