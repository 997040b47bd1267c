"""Write Bayesian networks as BIF or XMLBIF.

Neither format has evidence or numeric variables, so `observed` and `borders` are written as properties.
"""

import re
from itertools import product
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from planner.errors import InvalidInputError
from planner.inference.definition import BayesianNetworkDefinition, VariableDefinition

_NEEDS_NO_QUOTES = re.compile(r"[\w.@~+<>=-]+")
_NOT_IN_XML = re.compile("[\0-\x08\x0b-\x1f\ufffe\uffff]|^\\s|\\s$")


def write_bif(network: BayesianNetworkDefinition) -> bytes:
    states = {each.name: [_word(state) for state in each.states] for each in network.variables}
    lines = [f"network {_word(network.name or 'unknown')} {{", "}"]
    for each in network.variables:
        lines.append(f"variable {_word(each.name)} {{")
        lines.append(f"  type discrete [ {len(each.states)} ] {{ {', '.join(states[each.name])} }};")
        lines += [*(f"  property {text};" for text in _properties(each)), "}"]
    for each in network.variables:
        given = f" | {', '.join(map(_word, each.parents))}" if each.parents else ""
        lines.append(f"probability ( {_word(each.name)}{given} ) {{")
        for names, row in zip(product(*map(states.__getitem__, each.parents)), each.table or [], strict=True):
            lines.append(
                f"  {'(' + ', '.join(names) + ')' if names else 'table'} {', '.join(map(repr, row))};"
            )
        lines.append("}")
    return "\n".join([*lines, ""]).encode()


def write_xmlbif(network: BayesianNetworkDefinition) -> bytes:
    def add(parent: Element, tag: str, *texts: str) -> None:
        for text in texts:
            if _NOT_IN_XML.search(text):
                raise InvalidInputError(f"XMLBIF cannot hold the name {text!r:.80}; export JSON")
            SubElement(parent, tag).text = text

    root = Element("BIF", VERSION="0.3")
    add(body := SubElement(root, "NETWORK"), "NAME", network.name or "unknown")
    for each in network.variables:
        add(variable := SubElement(body, "VARIABLE", TYPE="nature"), "NAME", each.name)
        add(variable, "OUTCOME", *each.states)
        add(variable, "PROPERTY", *_properties(each))
    for each in network.variables:
        add(definition := SubElement(body, "DEFINITION"), "FOR", each.name)
        add(definition, "GIVEN", *each.parents)
        add(definition, "TABLE", "\n".join(" ".join(map(repr, row)) for row in each.table or []))
    indent(root)
    return tostring(root, "UTF-8", xml_declaration=True) + b"\n"


def _properties(variable: VariableDefinition) -> list[str]:
    texts = [f"borders = {' '.join(map(repr, variable.borders))}"] if variable.borders else []
    if variable.observed:
        texts.append(f"observed_index = {variable.states.index(variable.observed)}")
    return texts


def _word(name: str) -> str:
    """Quoted only where it must be, since few programs read quotes."""
    if '"' in name or not name.isprintable():
        raise InvalidInputError(f"BIF cannot hold the name {name!r:.80}; export XMLBIF or JSON")
    return name if _NEEDS_NO_QUOTES.fullmatch(name) else f'"{name}"'
