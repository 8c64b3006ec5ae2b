"""What a program costs on a GPU, counted from the text of XLA's optimised HLO.

Arithmetic is that of the convolutions and matrix products. The bytes are each kernel's operands and
results. XLA's own cost analysis is not offered for a GPU that is not there.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from math import prod

ARRAY = re.compile(r"\b(pred|[a-z]+\d+)\[([\d,]*)\]")
INSTRUCTION = re.compile(r"^ +(?:ROOT )?%(\S+) = (.*?) ([a-z][a-z-]*)\((.*?)\)(.*)$")
FREE = {"parameter", "constant", "bitcast", "tuple", "get-tuple-element"}


@dataclass
class Cost:
    flops: int = 0
    bytes: int = 0
    calls: Counter = field(default_factory=Counter)
    """The libraries' kernels, by name."""


def dims_of(shape):
    return [int(size) for size in ARRAY.search(shape)[2].split(",") if size]


def bytes_of(shape):
    return sum(
        prod(dims_of(f"{dtype}[{dims}]")) * int(re.sub(r"\D", "", dtype) or 8) // 8
        for dtype, dims in ARRAY.findall(shape)
    )


def part_of(shape, number):
    """An operand such as `%name#1` is one array of a tuple."""
    return list(ARRAY.finditer(shape))[int(number)][0] if number else shape


def convolution_flops(call, result, operands, attributes):
    """Each element of the forward op's result takes one filter, whichever of the three is made."""
    first, second = operands[:2]
    images, filters = {
        "__cudnn$convBackwardInput": (first, second),
        "__cudnn$convBackwardFilter": (second, result),
    }.get(call, (result, second))
    labels = re.search(r"dim_labels=\w+_(\w+)->", attributes)[1]
    return 2 * prod(dims_of(images)) * prod(dims_of(filters)) // dims_of(filters)[labels.index("o")]


def product_flops(result, left, attributes):
    axes = re.search(r'lhs_contracting_dim\w+"?[=:][{[](.*?)[]}]', attributes)[1]
    inner = prod(dims_of(left)[int(axis)] for axis in re.findall(r"\d+", axes))
    return 2 * prod(dims_of(result)) * inner


def cost_of(text):
    cost, shapes, in_entry = Cost(), {}, False
    for line in text.splitlines():
        in_entry = line.startswith("ENTRY") or (in_entry and not line.startswith("}"))
        if not (match := INSTRUCTION.match(line)):
            continue
        name, shape, op, arguments, attributes = match.groups()
        shapes[name] = shape
        operands = [
            part_of(shapes[each], part)
            for each, part in re.findall(r"%([^\s,#]+)#?(\d*)", arguments)
        ]
        call = (
            re.search(r'custom_call_target="(.*?)"', attributes)[1] if op == "custom-call" else ""
        )
        if call:
            cost.calls[call] += 1
        if op == "convolution" or call.startswith("__cudnn$conv"):
            cost.flops += convolution_flops(call, shape, operands, attributes)
        elif op == "dot" or call.startswith("__cublas"):
            cost.flops += product_flops(shape, operands[0], attributes)
        if in_entry and op not in FREE:
            cost.bytes += sum(map(bytes_of, [shape, *operands]))
    return cost
