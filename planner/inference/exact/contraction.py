"""Sum a product of tables over its variables, by a plan that serves any tables of the same shapes.

A plan is a series of matrix products. Run backwards, it gives the sum's derivative with respect to
every table, and a table times its derivative is the marginal over that table's variables.
"""

from collections.abc import Sequence
from functools import cached_property
from math import inf, prod
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats
from planner.cancel import stop_if_cancelled
from planner.errors import TooLargeError
from planner.inference.exact.elimination import Ordering, Scope, order_variables

MAX_MEMORY_MB = 2048
# A step's interpreter overhead, in multiplications. About a billion of these take a second.
STEP_COST = 10_000
# To write and rearrange one intermediate number takes as long as this many multiplications of matrices.
_STORING_COST = 50
# A sum within this range has lost nothing that matters to underflow.
_SAFE_LOW, _SAFE_HIGH = 1e-150, 1e150
_SPENT = np.empty(0)


class _Operand(NamedTuple):
    """How a table becomes a stack of matrices, and how its derivative is turned back."""

    slot: int
    axes: list[int]
    stack: tuple[int, int, int]
    shape: list[int]
    inverse_axes: list[int]


class _Step(NamedTuple):
    left: _Operand
    right: _Operand
    shape: list[int]
    is_outer: bool


class Plan:
    """Table `i` has one axis for each variable of `scopes[i]`. All but the `kept` are summed out."""

    def __init__(self, scopes: Sequence[Scope], sizes: Sequence[int], kept: Scope = ()) -> None:
        self._sizes, self._kept_shape = sizes, [sizes[variable] for variable in kept]
        # Axes of length 1 are dropped, since an array may have only 64.
        self._scopes = [tuple([variable for variable in scope if sizes[variable] > 1]) for scope in scopes]
        self._kept = [variable for variable in kept if sizes[variable] > 1]
        self._squeezed = [slot for slot, scope in enumerate(scopes) if scope != self._scopes[slot]]
        self._ordering, *rivals = order_variables(self._scopes, sizes, kept)
        if rivals and self._ordering.cost < inf:
            self._ordering = min([self._ordering, *rivals], key=self._work)
        self.cost = self._ordering.cost + STEP_COST * len(scopes)

    def _work(self, ordering: Ordering) -> float:
        program = _Program(self._scopes, self._sizes, ordering.variables, self._kept)
        return ordering.cost + _STORING_COST * program.entries

    @cached_property
    def _program(self) -> "_Program":
        return _Program(self._scopes, self._sizes, self._ordering.variables, self._kept)

    @property
    def memory_mb(self) -> float:
        """Each intermediate may be held with a rearranged copy, and so may its derivative.

        A plan that keeps variables is never run backwards, and so lets go of each once it is used.
        """
        if self.cost == inf:
            return inf
        return 4 * 8 * (self._program.peak_entries if self._kept else self._program.entries) / 2**20

    def require(self, remedy: str, limit_mb: float = MAX_MEMORY_MB) -> None:
        if (needed := self.memory_mb) > limit_mb:
            amount = f"about {needed:,.0f} MB" if needed < inf else "terabytes"
            raise TooLargeError(
                f"this would need {amount} of memory, past the limit of {limit_mb:g} MB; {remedy}"
            )

    def run(self, tables: Sequence[Floats]) -> Floats:
        """The sum, with an axis for each kept variable. Nothing guards against underflow."""
        return self._arranged(self._forward(tables)[0])

    def scaled(self, tables: Sequence[Floats]) -> tuple[Floats, float]:
        """The sum divided by its total, and that total's logarithm; zeros and −∞ if it is 0."""
        result, log_total = self._forward_safely(tables, None)
        return self._arranged(result).astype(float), log_total

    def marginals(self, tables: Sequence[Floats], wanted: Sequence[int]) -> tuple[list[Floats], float]:
        """The distribution over each wanted table's variables, and the logarithm of the total.

        There are no distributions if the total is 0. The plan may keep no variable.
        """
        operands: list[tuple[Floats, Floats]] = []
        result, log_total = self._forward_safely(tables, operands)
        if log_total == -inf or not wanted:
            return [], log_total
        steps, is_rescaled = self._program.steps, result.dtype != np.float64
        derivatives = {self._program.last_slot: result}
        for slot, (left, right, _, _) in zip(
            range(self._program.last_slot, -1, -1), steps[::-1], strict=False
        ):
            stop_if_cancelled()
            first, second = operands.pop()
            outer = derivatives.pop(slot).reshape(left.stack[0], left.stack[1], right.stack[2])
            if is_rescaled:
                outer = outer / outer.max()
            by_left = outer * second.mT if right.stack[2] == 1 else outer @ second.mT
            by_right = first.mT * outer if left.stack[1] == 1 else first.mT @ outer
            derivatives[left.slot] = by_left.reshape(left.shape).transpose(left.inverse_axes)
            derivatives[right.slot] = by_right.reshape(right.shape).transpose(right.inverse_axes)
        joints = [tables[slot] * derivatives[slot].reshape(tables[slot].shape) for slot in wanted]
        if is_rescaled:
            return [(joint / joint.sum()).astype(float) for joint in joints], log_total
        scale = np.exp(-log_total)
        return [joint * scale for joint in joints], log_total

    def _arranged(self, result: Floats) -> Floats:
        return result.transpose(self._program.final_axes).reshape(self._kept_shape)

    def _forward_safely(
        self, tables: Sequence[Floats], operands: list[tuple[Floats, Floats]] | None
    ) -> tuple[Floats, float]:
        """Rescaling doubles the time of small steps, so it is kept for the sums that need it."""
        with np.errstate(over="ignore", invalid="ignore"):
            result, log_scale = self._forward(tables, operands)
        if not _SAFE_LOW < (total := result.sum()) < _SAFE_HIGH:
            if operands:
                operands.clear()
            # The wider exponent keeps a state that early evidence all but excludes and later revives.
            result, log_scale = self._forward(
                [table.astype(np.longdouble) for table in tables], operands, True
            )
            if (total := result.sum()) == 0:
                return result, -inf
        return np.asarray(result / total), log_scale + float(np.log(total))

    def _forward(
        self,
        tables: Sequence[Floats],
        operands: list[tuple[Floats, Floats]] | None = None,
        rescale: bool = False,
    ) -> tuple[Floats, float]:
        values, log_scale = [*tables, *self._program.units], 0.0
        for slot in self._squeezed:
            values[slot] = values[slot].squeeze()
        for left, right, shape, is_outer in self._program.steps:
            stop_if_cancelled()
            first = values[left.slot].transpose(left.axes).reshape(left.stack)
            second = values[right.slot].transpose(right.axes).reshape(right.stack)
            product = first * second if is_outer else first @ second
            if rescale and (largest := product.max()) > 0:
                product /= largest
                log_scale += float(np.log(largest))
            if operands is not None:
                operands.append((first, second))
            values[left.slot] = values[right.slot] = _SPENT
            values.append(product.reshape(shape))
        return values[-1], log_scale


class _Program:
    """Slots hold the tables, then the `units` (tables of ones), then each step's product."""

    def __init__(self, scopes: list[Scope], sizes: Sequence[int], order: list[int], kept: list[int]) -> None:
        self._sizes = sizes
        self._holders: dict[int, set[int]] = {}
        for slot, scope in enumerate(scopes):
            for variable in scope:
                self._holders.setdefault(variable, set()).add(slot)
        # A product sums only over what both sides have, so a variable of one table needs a partner.
        lonely = [variable for variable in order if len(self._holders[variable]) == 1]
        lonely += [variable for variable in kept if variable not in self._holders]
        for slot, variable in enumerate(lonely, len(scopes)):
            self._holders.setdefault(variable, set()).add(slot)
        unit_scopes: list[Scope] = [(variable,) for variable in lonely] + [()] * (not scopes)
        self.units = [np.ones([sizes[variable] for variable in scope]) for scope in unit_scopes]
        self._live = dict(enumerate([*scopes, *unit_scopes]))
        self._entries = [prod([sizes[variable] for variable in scope]) for scope in self._live.values()]
        self._kept = set(kept)
        self.peak_entries = self._held = sum(self._entries)
        self.steps: list[_Step] = []
        for variable in order:
            self._multiply_all(self._holders[variable])
        self._multiply_all(set(self._live))
        [(self.last_slot, scope)] = self._live.items()
        self.final_axes = [scope.index(variable) for variable in kept]
        self.entries = sum(self._entries)

    def _multiply_all(self, slots: set[int]) -> None:
        if slots:
            product, *others = sorted(slots, key=self._entries.__getitem__)
            for other in others:
                product = self._multiply(other, product)

    def _multiply(self, left: int, right: int) -> int:
        sizes, holders, slot = self._sizes, self._holders, len(self._entries)
        left_scope, right_scope = self._live.pop(left), self._live.pop(right)
        stacked, rows, summed = [], [], []
        for variable in left_scope:
            if variable not in right_scope:
                rows.append(variable)
            elif len(holders[variable]) == 2 and variable not in self._kept:
                summed.append(variable)
                holders[variable] = set()
            else:
                stacked.append(variable)
        columns = [variable for variable in right_scope if variable not in left_scope]
        scope = self._live[slot] = (*stacked, *rows, *columns)
        for variable in scope:
            holders[variable] -= {left, right}
            holders[variable].add(slot)
        size_of = sizes.__getitem__
        count, height = prod(map(size_of, stacked)), prod(map(size_of, rows))
        depth, width = prod(map(size_of, summed)), prod(map(size_of, columns))
        self._entries.append(count * height * width)
        self.peak_entries = max(self.peak_entries, self._held + self._entries[slot])
        self._held += self._entries[slot] - self._entries[left] - self._entries[right]
        first = self._operand(left, left_scope, stacked + rows + summed, (count, height, depth))
        second = self._operand(right, right_scope, stacked + summed + columns, (count, depth, width))
        self.steps.append(_Step(first, second, list(map(size_of, scope)), depth == 1))
        return slot

    def _operand(self, slot: int, scope: Scope, arranged: list[int], stack: tuple[int, int, int]) -> _Operand:
        shape = list(map(self._sizes.__getitem__, arranged))
        return _Operand(
            slot, list(map(scope.index, arranged)), stack, shape, list(map(arranged.index, scope))
        )
