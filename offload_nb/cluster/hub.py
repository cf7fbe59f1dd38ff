"""Whether a cluster's controller still answers. Without it, a client waits for ever."""

import threading
import time
from typing import Any

FIRST_ANSWER_S = 5
SILENCE_S = 30  # in a run, the controller may be busy with large replies
INTERVAL_S = 1


class Hub:
    def __init__(self, client: Any) -> None:
        self._client = client
        self._ask()

    def answers(self) -> bool:
        self._asking.join(FIRST_ANSWER_S)
        return self._answered.is_set()

    def is_lost(self) -> bool:
        """Never blocks: call it again and again."""
        waited_s = time.monotonic() - self._asked_at
        if not self._answered.is_set():
            return waited_s > SILENCE_S
        if waited_s > INTERVAL_S:
            self._ask()
        return False

    def _ask(self) -> None:
        """In a thread, since ipyparallel's queries take no time limit."""
        answered = self._answered = threading.Event()

        def ask() -> None:
            try:
                self._client.queue_status()
            except Exception as error:
                if not hasattr(error, "ename"):  # not the controller's own: the client is closed
                    return
            answered.set()

        self._asked_at = time.monotonic()
        self._asking = threading.Thread(target=ask, name="offload_nb hub", daemon=True)
        self._asking.start()
