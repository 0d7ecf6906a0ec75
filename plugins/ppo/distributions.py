"""What a policy's outputs stand for. `torch.distributions` would double the cost of a step."""

import math

import torch
from torch import Tensor, nn

LOG_SQRT_2PI = math.log(2 * math.pi) / 2


class Categorical(nn.Module):
    """The outputs are logits."""

    def greedy(self, logits: Tensor) -> Tensor:
        return logits.argmax(1)

    def draw(self, logits: Tensor) -> Tensor:
        return (logits - torch.empty_like(logits).exponential_().log()).argmax(1)  # Gumbel's trick

    def action(self, drawn: Tensor) -> Tensor:
        return drawn

    def log_prob(self, logits: Tensor, drawn: Tensor) -> Tensor:
        return logits.log_softmax(1).gather(1, drawn[:, None])[:, 0]

    def entropy(self, logits: Tensor) -> Tensor:
        return -(logits.softmax(1) * logits.log_softmax(1)).sum(1).mean()


class Gaussian(nn.Module):
    """The outputs are means. A draw may be out of bounds, and its action is the nearest within."""

    def __init__(self, size: int, spread: float) -> None:
        super().__init__()
        self.log_std = nn.Parameter(torch.full((size,), math.log(spread)))

    def greedy(self, means: Tensor) -> Tensor:
        return self.action(means)

    def draw(self, means: Tensor) -> Tensor:
        return torch.addcmul(means, torch.randn_like(means), self.log_std.exp())

    def action(self, drawn: Tensor) -> Tensor:
        return drawn.clamp(-1, 1)

    def log_prob(self, means: Tensor, drawn: Tensor) -> Tensor:
        deviations = (drawn - means) / self.log_std.exp()
        return -(deviations.square() / 2 + self.log_std + LOG_SQRT_2PI).sum(1)

    def entropy(self, means: Tensor) -> Tensor:
        return (self.log_std + LOG_SQRT_2PI + 0.5).sum()
