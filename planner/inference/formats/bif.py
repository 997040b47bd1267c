"""Read Bayesian networks in the Bayesian Interchange Format, as text (BIF) or XML (XMLBIF)."""

import re
from collections.abc import Iterator
from math import prod
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from planner.errors import InvalidInputError, TooLargeError
from planner.fields import parse
from planner.inference.core.names import look_up, numbered
from planner.inference.core.tables import SUM_TOLERANCE
from planner.inference.definition import MAX_ENTRIES, BayesianNetworkDefinition

_QUOTED = r'"[^"\n]*"'
_COMMENT = re.compile(rf"({_QUOTED})|//[^\r\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_PIECE = re.compile(rf'((?:[^"{{}};]++|{_QUOTED}|")*+)([{{}};]|\Z)')
_INTERVAL = r"[\[\](]\s*[-+.\w]+\s*,\s*[-+.\w]+\s*[\[\])]"  # as R and pandas name the bins of a number
_NAME = re.compile(rf'"([^"\n]*)"|({_INTERVAL}|[^\s,|"]+)')
_BETWEEN_COMMAS = re.compile(rf"(?:{_QUOTED}|{_INTERVAL}|[^,])++")
_PROPERTY = re.compile(r"(?:property\s+)?(borders|observed_index)\s=\s([-+.\de\s]{1,200000})")
_ROW = re.compile(r"\((.*)\)(.*)", re.DOTALL)
_TYPE = re.compile(r"type\s+discrete\s*\[\s*(\d{1,9})\s*\]")
_HEADING = re.compile(r"(network|variable|probability)\b\s*(.*)", re.DOTALL)
# A row may miss 1 by this much, or by what rounding to its last digit explains, up to the greater limit.
_LEAST_SLACK, _GREATEST_SLACK = 1e-3, 0.02

Statements = list[tuple[str, str]]  # each with the text of the braces that follow it, if any


def read_bif(data: bytes) -> BayesianNetworkDefinition:
    text = _COMMENT.sub(lambda found: found[1] or " ", data.decode())
    name, variables, tables = None, [], []
    for keyword, subject, statements in _blocks(text):
        if keyword == "network":
            name = subject.strip('"')
        elif keyword == "variable":
            properties = [words for words, _ in statements]
            variables.append(_variable(subject.strip('"'), _states(subject, statements), properties))
        else:
            tables.append((_names(subject.removeprefix("(").removesuffix(")")) or [""], statements))
    builder = _Builder(variables)
    for (child, *parents), statements in tables:
        where, states = builder.begin_table(child, parents)
        builder.end_table(child, parents, _rows(statements, states, where))
    return builder.finish(name)


def read_xmlbif(data: bytes) -> BayesianNetworkDefinition:
    network = next(_parse_xml(data).iter("NETWORK"), None)
    if network is None:
        raise InvalidInputError("the file has no NETWORK element, and so is not XMLBIF")

    def texts(element: Element, *tags: str) -> list[str]:
        return [(child.text or "").strip() for child in element if child.tag in tags]

    variables = []
    for element in network.findall("VARIABLE"):
        name = "".join(texts(element, "NAME"))
        if element.get("TYPE", "nature").lower() not in ("nature", "discrete"):
            raise InvalidInputError(
                f"variable {name!r:.80}: only chance variables (TYPE nature) are supported"
            )
        variables.append(_variable(name, texts(element, "OUTCOME", "VALUE"), texts(element, "PROPERTY")))
    builder = _Builder(variables)
    for element in network.findall("DEFINITION") + network.findall("PROBABILITY"):
        child, parents = "".join(texts(element, "FOR")), texts(element, "GIVEN")
        where, states = builder.begin_table(child, parents)
        values, width = (
            _numbers(" ".join(texts(element, "TABLE")), prod(map(len, states)), where),
            len(states[-1]),
        )
        builder.end_table(child, parents, [values[i : i + width] for i in range(0, len(values), width)])
    return builder.finish("".join(texts(network, "NAME")))


class _Builder:
    def __init__(self, variables: list[dict[str, Any]]) -> None:
        if not variables:
            raise InvalidInputError("the file declares no variable; give a network in BIF or XMLBIF")
        numbered([variable["name"] for variable in variables], "variables")
        self._variables = {variable["name"]: variable for variable in variables}
        self._states = {
            name: numbered(variable["states"], f"variable {name!r:.80}: states")
            for name, variable in self._variables.items()
        }
        if empty := [name for name, states in self._states.items() if not states]:
            raise InvalidInputError(f"variable {empty[0]!r:.80} has no states")
        self._entries = 0.0

    def begin_table(self, child: str, parents: list[str]) -> tuple[str, list[dict[str, int]]]:
        """How to name the table in an error, and the states of the parents and then the child."""
        where = f"the table of {child!r:.80}"
        states = [look_up(self._states, name, where) for name in [*parents, child]]
        if "table" in self._variables[child]:
            raise InvalidInputError(f"{where} is given twice")
        self._entries += prod(float(len(each)) for each in states)
        if self._entries > MAX_ENTRIES:
            raise TooLargeError(f"{where} takes the model past {MAX_ENTRIES:,} probabilities")
        return where, states

    def end_table(self, child: str, parents: list[str], rows: list[list[float]]) -> None:
        self._variables[child] |= {"parents": parents, "table": list(map(_rescaled, rows))}

    def finish(self, name: str | None) -> BayesianNetworkDefinition:
        name = None if name in ("", "unknown") else name
        document = {"kind": "bayesian_network", "name": name, "variables": list(self._variables.values())}
        return parse(BayesianNetworkDefinition, document)


def _variable(name: str, states: list[str], properties: list[str]) -> dict[str, Any]:
    """Of the properties, only those that `bif_export` writes mean anything."""
    variable: dict[str, Any] = {"name": name, "states": states}
    for found in filter(None, map(_PROPERTY.fullmatch, properties)):
        if found[1] == "borders":
            variable["borders"] = _numbers(found[2], len(states) - 1, f"the borders of {name!r:.80}")
        else:
            by_index = {str(index): state for index, state in enumerate(states)}
            variable["observed"] = look_up(by_index, found[2], f"variable {name!r:.80}", "observed_index")
    return variable


def _rescaled(row: list[float]) -> list[float]:
    """Other programs round, so that thirds are 0.3333. A row that is further off is left to be refused."""
    if not SUM_TOLERANCE < (error := abs((total := sum(row)) - 1)) <= _GREATEST_SLACK + 1e-12:
        return row
    digits = next((digits for digits in range(2, 6) if all(round(each, digits) == each for each in row)), 6)
    slack = max(_LEAST_SLACK, len(row) * 10.0**-digits / 2)
    return [each / total for each in row] if error <= slack + 1e-12 else row


def _blocks(text: str) -> Iterator[tuple[str, str, Statements]]:
    """Each block's keyword, subject and statements."""
    depth, heading = 0, None
    statements: Statements = []
    for piece in _PIECE.finditer(text):
        words, mark = piece[1].strip(), piece[2]
        if depth == 0 and mark == "{" and (heading := _HEADING.fullmatch(words)):
            depth, statements = 1, []
        elif depth == 0 and not words and mark in (";", ""):
            continue
        elif depth == 1 and mark in (";", "{", "}") and heading:
            if words and (not words.startswith("property") or _PROPERTY.fullmatch(words)):
                statements.append((words, ""))
            depth += {";": 0, "{": 1, "}": -1}[mark]
            if depth == 0:
                yield heading[1], heading[2], statements
        elif depth == 2 and mark == "}":
            if statements:
                statements[-1] = (statements[-1][0], words)
            depth = 1
        else:
            fault = f"{words + mark!r:.80} is out of place" if mark or not depth else "it ends inside a block"
            raise InvalidInputError(f"the file is not valid BIF: {fault}")


def _names(text: str) -> list[str]:
    return [quoted or bare for quoted, bare in _NAME.findall(text)]


def _state_names(text: str, count: int) -> list[str]:
    """Commas are optional, but where they part the names, a name may hold spaces."""
    names = _names(text)
    return (
        names if len(names) == count else [name.strip().strip('"') for name in _BETWEEN_COMMAS.findall(text)]
    )


def _states(variable: str, statements: Statements) -> list[str]:
    for words, inner in statements:
        if declared := _TYPE.fullmatch(words):
            states = _state_names(inner, int(declared[1]))
            if len(states) != int(declared[1]):
                raise InvalidInputError(
                    f"variable {variable!r:.80} declares {declared[1]} states but lists {len(states)}"
                )
            return states
    raise InvalidInputError(f"variable {variable!r:.80} needs a line `type discrete [ n ] {{ states }};`")


def _rows(statements: Statements, states: list[dict[str, int]], where: str) -> list[list[float]]:
    *parents, own = states
    height, default = prod(map(len, parents)), None
    rows: dict[int, list[float]] = {}
    for words, _ in statements:
        if row := _ROW.match(words):
            names, number = _state_names(row[1], len(parents)), 0
            if len(names) != len(parents):
                raise InvalidInputError(f"{where}: the row ({row[1]:.80}) must name a state of each parent")
            for name, parent in zip(names, parents, strict=True):
                number = number * len(parent) + look_up(parent, name, where, "state")
            if number in rows:
                raise InvalidInputError(f"{where}: the row ({row[1]:.80}) is given twice")
            rows[number] = _numbers(row[2], len(own), where)
        elif words.startswith("default"):
            default = _numbers(words.removeprefix("default"), len(own), where)
        elif words.startswith("table"):
            # Here, unlike in XMLBIF, the variable's own state changes slowest.
            values = _numbers(words.removeprefix("table"), height * len(own), where)
            rows = {number: values[number::height] for number in range(height)}
        else:
            raise InvalidInputError(f"{where}: {words!r:.80} is not a row, a table or a default")
    if len(rows) < height and default is None:
        raise InvalidInputError(f"{where} has {len(rows)} of its {height} rows; add the rest or a default")
    return [rows.get(number, default or []) for number in range(height)]


def _numbers(text: str, count: int, where: str) -> list[float]:
    try:
        numbers = list(map(float, text.replace(",", " ").split()))
    except ValueError as error:
        raise InvalidInputError(f"{where}: {error!s:.120}") from None
    if len(numbers) != count:
        raise InvalidInputError(f"{where}: {text.strip()!r:.60} has {len(numbers)} numbers, not {count}")
    return numbers


def _parse_xml(data: bytes) -> Element:
    def refuse_entity(*_: object) -> None:
        raise InvalidInputError("the file declares XML entities, which are not allowed")

    tree, parser = TreeBuilder(), expat.ParserCreate("utf-8")
    parser.StartElementHandler = lambda tag, attributes: tree.start(tag.upper(), attributes)
    parser.EndElementHandler = lambda tag: tree.end(tag.upper())
    parser.CharacterDataHandler = tree.data
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(data.lstrip(), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InvalidInputError(f"the file is not valid XML: {error}") from None
    return tree.close()
