"""A search for a step that meets the strong Wolfe conditions.

It follows Nocedal and Wright's "Numerical Optimization", section 3.5: stride outwards until an
acceptable step is bracketed, then narrow the bracket. Each trial is the least point of a cubic.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from glasstorch._C import Tensor

# The share of the promised decrease that a step must deliver, and of the slope that may remain.
_DECREASE = 1e-4
_FLATNESS = 0.9
_NARROWEST_BRACKET = 1e-9


class Point(NamedTuple):
    """The objective at some distance along the line. `slope` is its derivative along the line."""

    distance: float
    loss: float
    slope: float
    gradient: Tensor


def _cubic_minimum(a: Point, b: Point, least: float, most: float) -> float:
    """Where between two bounds the cubic with the values and slopes of two points is lowest."""
    middle, width = (least + most) / 2, b.distance - a.distance
    if width == 0:
        return middle
    bend = a.slope + b.slope - 3 * (b.loss - a.loss) / width
    discriminant = bend * bend - a.slope * b.slope
    if not discriminant >= 0:
        return middle
    root = math.copysign(math.sqrt(discriminant), width)
    above, below = width * (b.slope + root - bend), b.slope - a.slope + 2 * root
    if below == 0:
        return middle if above == 0 else least if above > 0 else most
    found = b.distance - above / below
    return middle if math.isnan(found) else min(max(found, least), most)


class StrongWolfe:
    """One search from `start`. `evaluate(distance)` may be called once, and `budget` times more."""

    def __init__(self, evaluate: Callable[[float], Point], start: Point, budget: int) -> None:
        self.evaluate, self.start, self.budget = evaluate, start, budget

    def _is_too_high(self, point: Point) -> bool:
        return point.loss > self.start.loss + _DECREASE * point.distance * self.start.slope

    def _is_flat(self, point: Point) -> bool:
        return abs(point.slope) <= -_FLATNESS * self.start.slope

    def _trial(self, distance: float) -> Point:
        self.budget -= 1
        return self.evaluate(distance)

    def run(self, distance: float, scale: float) -> Point:
        """The point to move to. `scale` is the most that a unit of distance changes a parameter."""
        before, point, strides = self.start, self.evaluate(distance), 0
        while self.budget > 0:
            if self._is_too_high(point) or (strides > 1 and point.loss >= before.loss):
                return self._narrow(before, point, scale)
            if self._is_flat(point):
                return point
            if point.slope >= 0:
                return self._narrow(before, point, scale)
            least = point.distance + 0.01 * (point.distance - before.distance)
            further = _cubic_minimum(before, point, least, 10 * point.distance)
            before, point, strides = point, self._trial(further), strides + 1
        return self.start if self.start.loss <= point.loss else point

    def _narrow(self, best: Point, other: Point, scale: float) -> Point:
        if not best.loss <= other.loss:
            best, other = other, best
        was_near_an_end = False
        while self.budget > 0:
            left, right = sorted((best.distance, other.distance))
            if (right - left) * scale < _NARROWEST_BRACKET:
                break
            distance = _cubic_minimum(best, other, left, right)
            # A trial near an end barely narrows the bracket, so two in a row are not allowed.
            margin = 0.1 * (right - left)
            is_near_an_end = min(distance - left, right - distance) < margin
            if is_near_an_end and (was_near_an_end or not left < distance < right):
                distance, is_near_an_end = min(max(distance, left + margin), right - margin), False
            was_near_an_end = is_near_an_end
            point = self._trial(distance)
            if self._is_too_high(point) or point.loss >= best.loss:
                best, other = (best, point) if best.loss <= point.loss else (point, best)
            elif self._is_flat(point):
                return point
            else:
                has_passed = point.slope * (other.distance - best.distance) >= 0
                best, other = point, best if has_passed else other
        return best
