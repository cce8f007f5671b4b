"""The driver's selectors, their types and its constants, against Apple's metal-cpp.

The driver and the stand-in could share a mistake. These headers cannot share it.
"""

import re

import pytest
from support import ROOT
from support.programs import macos_wheel

pytestmark = pytest.mark.sweep

WHEEL = "mlx-metal==0.32.5"  # Apple's own package, which carries the headers
OURS = (ROOT / "src/drivers/metal/messages.h").read_text()
MESSAGES = re.findall(r'X\((.*?), \w+, "([\w:]+)", \(TO(?:, )?(.*?)\)\)', OURS)

# How a value is passed, by its type on either side. Pointers and enums are found by their form.
PASSED_AS = {
    "pointer": "wk_id wk_selector SEL",
    "unsigned": "size_t uint64_t UInteger",
    "signed": "long Integer",
    "double": "double CFTimeInterval",
    "three sizes": "wk_grid Size",
}


@pytest.fixture(scope="module")
def headers():
    folder = macos_wheel(WHEEL) / "mlx/include/metal_cpp"
    return "\n".join(path.read_text() for path in folder.glob("*/*.hpp"))


def passed_as(declaration, headers):
    if "*" in declaration:
        return "pointer"
    name = re.sub(r"\bconst |\w+::", "", declaration).split()[0]
    if enum := re.search(rf"_(?:ENUM|OPTIONS)\((?:NS::)?(\w+), {name}\)", headers):
        name = enum[1]
    return next((way for way, names in PASSED_AS.items() if name in names.split()), name)


def apples_prototypes(selector, headers):
    """The result and the arguments, from each method that sends the selector."""
    for symbol in set(re.findall(rf'DEF_SEL\((\w+),\s+"{selector}"\)', headers)):
        send = rf"sendMessage(?:Safe)?<(.*)>\(.*_SEL\({symbol}\)(.*)\);"
        for parameters, result, sent in re.findall(rf"\((.*)\).*\n{{\n.*{send}", headers):
            declared = {re.findall(r"\w+", p)[-1]: p for p in parameters.split(", ") if p}
            names = sent.split(", ")[1:]
            if all(name in declared for name in names):
                yield [result, *(declared[name] for name in names)]


@pytest.mark.parametrize(("result", "selector", "parameters"), MESSAGES)
def test_a_message_has_apples_types(headers, result, selector, parameters):
    ours = [passed_as(part, headers) for part in [result, *parameters.split(", ")] if part]
    apples = [
        [passed_as(x, headers) for x in each] for each in apples_prototypes(selector, headers)
    ]
    assert ours in apples


def test_every_message_is_checked():
    table = OURS[OURS.index("#define WK_MESSAGES") : OURS.index("#define WK_MESSAGE_FIELD")]
    assert len(MESSAGES) == table.count(" X(")


@pytest.mark.parametrize("constant", re.findall(r"^  (\w+ = \d+),$", OURS, re.MULTILINE))
def test_a_constant_has_apples_value(headers, constant):
    assert f" {constant}," in headers
