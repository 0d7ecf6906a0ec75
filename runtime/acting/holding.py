"""One choice for several steps."""

from collections.abc import Callable


class Holding[T]:
    def __init__(self, steps: int) -> None:
        self._steps = steps
        self._held: list[T] = []

    def __call__(self, choose: Callable[[], T]) -> T:
        self._held = self._held or [choose()] * self._steps
        return self._held.pop()
