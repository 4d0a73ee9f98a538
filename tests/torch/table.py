"""Tables of operators. Each row is compared with PyTorch over types, layouts, empty tensors and aliasing."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pytest
import torch

from bad_arguments import check_bad_arguments
from client import AclError, Int4, call, operators, storage_bytes

HALVES = [torch.float16, torch.bfloat16]
CUBE = [torch.float32, *HALVES]
FLOATS = [*CUBE, torch.float64]
INTEGERS = [torch.int32, torch.int64, torch.int16, torch.int8, torch.uint8]
NUMBERS = [*FLOATS, *INTEGERS]
ALL = [*NUMBERS, torch.bool]
TOLERANCES = {torch.float64: 1e-9, torch.float32: 2e-5, torch.float16: 1.5e-3, torch.bfloat16: 1e-2}
FILLER = 77


@dataclass
class Out:
    """An output that the harness allocates. By default it has the type and the shape of PyTorch's result."""

    dtype: torch.dtype | None = None
    # The shape to allocate, for an operator that sets the view shape itself.
    room: Sequence[int] | None = None


OUT = Out()


@dataclass
class Row:
    # The operator, without `aclnn`. Its `Inplace` twin is tested too, if that has the same other parameters.
    name: str
    # Makes the arguments, in C's order. Outputs at the end may be left out.
    arguments: Callable[["Samples"], list[Any]]
    # Takes copies of the arguments that are not `Out`, and returns one result for each parameter that is written.
    # A result of None is not compared.
    expected: Callable[..., Any]
    types: Sequence[torch.dtype] = tuple(FLOATS)
    # The least relative and absolute tolerance.
    tolerance: float = 0.0
    # The variants to leave out, of "strided broadcast empty alias inplace widen".
    without: str = ""


class Samples:
    """Makes seeded tensors of one type."""

    def __init__(self, dtype: torch.dtype, variant: str = "") -> None:
        self.dtype, self.variant = dtype, variant
        self.generator = torch.Generator().manual_seed(0)
        self.emptied: int | None = None

    def __call__(self, *shape: int, low: float = -3, high: float = 3, dtype: torch.dtype | None = None) -> torch.Tensor:
        """Uniform numbers. Integers include both ends."""
        dtype = dtype or self.dtype
        if self.variant == "empty" and shape:
            # Each axis that is as long as the first axis of the first tensor becomes empty.
            self.emptied = self.emptied or shape[0]
            shape = tuple(0 if length == self.emptied else length for length in shape)
        drawn = (1, *shape[1:]) if self.variant == "broadcast" and len(shape) > 1 and dtype == self.dtype else shape
        unit = torch.rand(drawn, generator=self.generator, dtype=torch.float64)
        if dtype.is_floating_point:
            values = low + unit * (high - low)
        elif dtype == torch.bool:
            values = unit < 0.5
        else:
            low = math.ceil(low if dtype.is_signed else max(low, 0))
            values = (low + unit * (math.floor(high) + 1 - low)).floor()
        return values.to(dtype).expand(shape)

    def index(self, *shape: int, below: int, dtype: torch.dtype = torch.int64) -> torch.Tensor:
        return self(*shape, low=0, high=below - 1, dtype=dtype)

    def mask(self, *shape: int) -> torch.Tensor:
        return self(*shape, dtype=torch.bool)

    def special(self) -> torch.Tensor:
        """Nine values. For floats they include NaN, both infinities and both zeros."""
        values = torch.tensor([math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5])
        return values.to(self.dtype) if self.dtype.is_floating_point else self(9)


def dense(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    return torch.full(tuple(shape), FILLER, dtype=dtype)


def gapped(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    return dense([*shape, 3], dtype)[..., 1]


def transposed(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    return dense(shape[::-1], dtype).permute(list(reversed(range(len(shape)))))


def padded(shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    return dense([length + 2 for length in shape], dtype)[(*(slice(1, 1 + length) for length in shape), ...)]


Layout = Callable[[Sequence[int], torch.dtype], torch.Tensor]
STRIDED: list[Layout] = [gapped, transposed, padded]


def _map(function: Callable[[torch.Tensor], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_map(function, each) for each in value]
    return function(value) if isinstance(value, torch.Tensor) else value


def _tensors(value: Any) -> list[torch.Tensor]:
    found: list[torch.Tensor] = []
    _map(found.append, value)
    return found


def check(name: str, arguments: Sequence[Any], expected: Sequence[Any], tolerance: float = 0.0) -> None:
    """Runs an operator. Each written parameter must get its expected value, and no other byte may change."""
    parameters = operators()[name]
    written = [(each.name, value) for each, value in zip(parameters, arguments, strict=True) if each.is_written]
    assert len(written) == len(expected), f"PyTorch must give a result for each of {[each for each, _ in written]}"
    # Copying bools would change bytes that are neither 0 nor 1.
    outputs = [each.view(torch.uint8) if each.dtype == torch.bool else each.detach() for each in _tensors(written)]
    saved = [(each, each.clone()) for each in outputs]
    storages = [(storage_bytes(each), storage_bytes(each).clone()) for each in _tensors(arguments)]
    check_bad_arguments(name, arguments)
    call(name, *arguments)
    for (label, value), result in zip(written, expected, strict=True):
        if value is None or result is None:
            continue
        for got, wanted in zip(_tensors(value), _tensors(result), strict=True):
            bound = max(TOLERANCES[got.dtype], tolerance) if got.is_floating_point() else tolerance
            wanted = wanted.detach().to(got.dtype)
            torch.testing.assert_close(got, wanted, rtol=bound, atol=bound, equal_nan=True, msg=f"{label}: {{}}".format)
    for output, before in saved:
        output.copy_(before)
    assert all(torch.equal(*pair) for pair in storages), "an input, or a gap in an output, has changed"


def _results(row: Row, given: list[Any], dtype: torch.dtype) -> list[Any]:
    """Halves are computed in float32, and rounded once."""
    widens = dtype in HALVES and "widen" not in row.without

    def copy(tensor: torch.Tensor) -> torch.Tensor:
        wide = torch.float32 if widens and tensor.dtype in HALVES else tensor.dtype
        return tensor.detach().to(wide, copy=True, memory_format=torch.contiguous_format)

    inputs = [each.values if isinstance(each, Int4) else each for each in given if not isinstance(each, Out)]
    results = row.expected(*_map(copy, inputs))
    return [results] if sum(each.is_written for each in operators()[row.name]) == 1 else list(results)


def _run(row: Row, dtype: torch.dtype, variant: str, layouts: Iterator[Layout]) -> None:
    name, parameters = row.name, operators()[row.name]
    try:
        given = row.arguments(Samples(dtype, variant))
        given += [OUT] * (len(parameters) - len(given))
        results = _results(row, given, dtype)
    except (RuntimeError, IndexError, ValueError, ZeroDivisionError):
        if variant == "empty":
            return
        raise

    def place(tensor: torch.Tensor) -> torch.Tensor:
        return next(layouts)(tensor.shape, tensor.dtype).copy_(tensor.detach())

    def allocate(out: Out, result: Any) -> Any:
        def like(tensor: torch.Tensor) -> torch.Tensor:
            is_widened = tensor.dtype == torch.float32 and dtype in HALVES and "widen" not in row.without
            stored = out.dtype or (dtype if is_widened else tensor.dtype)
            return next(layouts)(tensor.shape, stored) if out.room is None else dense(out.room, stored)

        return _map(like, result)

    arguments, remaining, outputs = [], iter(results), []
    for position, (parameter, value) in enumerate(zip(parameters, given, strict=True)):
        result = next(remaining) if parameter.is_written else None
        if isinstance(value, Out):
            outputs += [position] if value.room is None else []
            arguments.append(allocate(value, result))
        else:
            keeps_strides = variant in ("", "broadcast") and not parameter.is_written
            arguments.append(value if keeps_strides or "Tensor" not in parameter.type else _map(place, value))

    def matches(first: int, second: int) -> bool:
        kinds = [_map(lambda each: (each.shape, each.dtype), arguments[position]) for position in (first, second)]
        return parameters[first].type.endswith(parameters[second].type) and kinds[0] == kinds[1]

    if variant == "alias":
        inputs = [position for position, parameter in enumerate(parameters) if not parameter.is_written]
        pair = next((pair for pair in itertools.product(inputs, outputs) if matches(*pair)), None)
        if pair is None:
            return
        arguments[pair[1]] = arguments[pair[0]]
    elif variant == "inplace":
        name, others = f"Inplace{name}", [each.type for each in parameters[1:] if not each.is_written]
        twin = [each.type for each in operators().get(name, [])]
        if len(outputs) != 1 or twin != [parameters[outputs[0]].type, *others] or not matches(0, outputs[0]):
            return
        del arguments[outputs[0]]
    check(name, arguments, results, row.tolerance)


def check_row(row: Row) -> None:
    cases: list[tuple[torch.dtype, str, list[Layout]]] = [(dtype, "", [dense]) for dtype in row.types]
    mixed: list[Layout] = [dense] if "strided" in row.without else STRIDED
    for turn in range(len(mixed)):
        cases.append((row.types[turn % len(row.types)], "strided", mixed[turn:] + mixed[:turn]))
    cases += [(row.types[0], variant, [dense]) for variant in ("broadcast", "empty", "alias", "inplace")]
    cases += [(row.types[1 % len(row.types)], variant, mixed) for variant in ("alias", "inplace")]
    for dtype, variant, layouts in cases:
        try:
            if variant not in row.without.split():
                _run(row, dtype, variant, itertools.cycle(layouts))
        except Exception as error:
            error.add_note(f"aclnn{row.name}, {dtype}, {variant or 'plain'}, {[each.__name__ for each in layouts]}")
            raise


def table(rows: Sequence[Row]) -> Callable[[Row], None]:
    """Makes a test with one case for each row. Assign it to a name that starts with `test_`."""

    @pytest.mark.parametrize("row", rows, ids=[row.name for row in rows])
    def test(row: Row) -> None:
        check_row(row)

    return test


def refused(name: str, *arguments: Any, match: str, code: int = 161002) -> None:
    """The call must fail with this code, and with a message that the pattern matches."""
    with pytest.raises(AclError, match=f"returned {code}: .*{match}"):
        call(name, *arguments)
