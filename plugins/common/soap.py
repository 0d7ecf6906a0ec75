"""SOAP (Vyas et al., 2024): Adam, along the principal axes of each weight matrix's gradients.

Adam scales each weight's step alone, and so crawls where a layer's inputs are correlated.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

MOST_SIDE = 256
"""A longer side of a matrix keeps its own axes, since turning it would cost more than it saves."""
MEMORY = 0.98
EARLY_STEPS, EARLY_EVERY, LATE_EVERY = 1000, 20, 100
"""How often the axes are found anew."""


class Axes(nn.Module):
    """Of a matrix's rows, or with `of_columns`, of its columns. They are the rows of `basis`."""

    covariance: Tensor
    basis: Tensor

    def __init__(self, matrix: Tensor, of_columns: bool) -> None:
        super().__init__()
        self._of_columns = of_columns
        *stack, size, _ = self._facing(matrix).shape
        self.register_buffer("covariance", matrix.new_zeros(*stack, size, size))
        self.register_buffer("basis", self.covariance + torch.eye(size).to(matrix))

    def watch(self, gradient: Tensor) -> None:
        rows = self._facing(gradient)
        self.covariance.lerp_(rows @ rows.mT, 1 - MEMORY)

    def renew(self, mean: Tensor, variance: Tensor) -> None:
        """Adam's moments, which lie along the old axes, are carried over to the new."""
        covariance = self.covariance.cpu().double().nan_to_num(0, 0, 0)  # the learner reports those
        basis = torch.linalg.eigh(covariance).eigenvectors.mT.to(self.basis)
        change = basis @ self.basis.mT
        mean.copy_(self._times(change, mean))
        variance.copy_(self._times(change.square(), variance))
        self.basis.copy_(basis)

    def along(self, matrix: Tensor) -> Tensor:
        return self._times(self.basis, matrix)

    def back(self, matrix: Tensor) -> Tensor:
        return self._times(self.basis.mT, matrix)

    def _facing(self, matrix: Tensor) -> Tensor:
        return matrix.mT if self._of_columns else matrix

    def _times(self, turn: Tensor, matrix: Tensor) -> Tensor:
        return matrix @ turn.mT if self._of_columns else turn @ matrix


class Soap(nn.Module):
    """Turns flat gradients to those axes, and Adam's flat steps back, each in place."""

    def __init__(self, parameters: Sequence[nn.Parameter]) -> None:
        super().__init__()
        self._axes: list[tuple[Axes, slice, torch.Size]] = []
        start = 0
        for parameter in parameters:
            matrix = parameter.detach().flatten(1) if parameter.dim() == 4 else parameter.detach()
            place = slice(start, start := start + matrix.numel())
            if matrix.dim() > 1 and min(sides := matrix.shape[-2:]) > 1:
                for of_columns in (False, True):
                    if sides[of_columns] <= MOST_SIDE:
                        self._axes.append((Axes(matrix, of_columns), place, matrix.shape))
        self.saved = nn.ModuleList(axes for axes, _, _ in self._axes)

    def along(self, gradient: Tensor, mean: Tensor, variance: Tensor, count: int) -> None:
        """`count` is the number of this step, from 1."""
        if count % 2:  # the axes change slowly, and watching costs two products
            for axes, place, shape in self._axes:
                axes.watch(gradient[place].view(shape))
        for axes, place, shape in self._axes:
            if count % (EARLY_EVERY if count < EARLY_STEPS else LATE_EVERY) == 1:
                axes.renew(mean[place].view(shape), variance[place].view(shape))
            matrix = gradient[place].view(shape)
            matrix.copy_(axes.along(matrix))

    def back(self, step: Tensor) -> None:
        for axes, place, shape in self._axes:
            matrix = step[place].view(shape)
            matrix.copy_(axes.back(matrix))
