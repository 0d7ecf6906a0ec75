"""What the operator is told: in the terminal, on the page and in the run's log."""

import structlog
from structlog.typing import FilteringBoundLogger

from runtime.errors import Tell


class Notices:
    def __init__(self, say: Tell) -> None:
        self._say = say
        self.number, self.text = 0, ""
        self.log: FilteringBoundLogger = structlog.wrap_logger(structlog.ReturnLogger())
        """It goes nowhere until there is a run directory."""

    def tell(self, text: str) -> None:
        self.number, self.text = self.number + 1, text
        self._say(text)
        self.log.info("notice", text=text)
