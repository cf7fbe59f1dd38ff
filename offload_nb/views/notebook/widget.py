"""The widget that shows a page and carries its questions and answers.

Headless runs save every trait in the notebook, so traits hold only what the user chose. Code
and data travel as messages.
"""

import uuid
from collections.abc import Callable
from typing import Any, ClassVar

import anywidget
import traitlets

from offload_nb.analysis.formatting import encodable
from offload_nb.errors import describe_error
from offload_nb.views import bundle, wire
from offload_nb.views.page import Page


class PageWidget(anywidget.AnyWidget):
    _esm = bundle.LOADER
    _comm_id = traitlets.Unicode().tag(sync=True)
    _digest = traitlets.Unicode().tag(sync=True)
    # What the page keeps in its store, so that it is still there after a reload.
    _state = traitlets.Dict().tag(sync=True)
    # The keys of the store that are traits of their own.
    _public = traitlets.List(traitlets.Unicode()).tag(sync=True)

    _bundle_pushed: ClassVar[bool] = False

    def __init__(self, page: Page) -> None:
        opening, digest = page.opening(), bundle.digest()  # a failure here leaves no widget behind
        comm_id = uuid.uuid4().hex
        super().__init__(model_id=comm_id, _comm_id=comm_id, _digest=digest)
        self._page = page
        self._on_restored: Callable[[], None] = lambda: None
        self.on_msg(self._reply)
        # A question would wait behind the next running cell, or disturb its timing.
        if not PageWidget._bundle_pushed:
            PageWidget._bundle_pushed = True
            self._deliver("bundle", bundle.contents())
        self._deliver("opening", opening)

    def close(self) -> None:
        if self.comm is not None:
            self.layout.close()
            self.on_msg(self._reply, remove=True)
        super().close()

    def when_restored(self, react: Callable[[], None]) -> None:
        """Call once the browser says that it has all of the kernel's widgets."""
        self._on_restored = react
        self.send({"id": "restored"})

    def _reply(self, _widget: object, message: dict[str, Any], _buffers: object) -> None:
        if message.get("id") == "restored":
            self._on_restored()
            return
        try:
            self._deliver(message["id"], self._answer(message))
        except Exception as error:  # unreported, it would only reach the server's log
            self.send({"id": message.get("id"), "error": encodable(describe_error(error))})

    def _answer(self, message: dict[str, Any]) -> Any:
        if message["question"] == "bundle":
            return bundle.contents()
        return self._page.answer(message["path"], message["question"], message["arguments"])

    def _deliver(self, key: str, answer: Any) -> None:
        value, buffers = wire.pack(answer)
        self.send({"id": key, "value": value}, buffers)

    def set_state(self, sync_data: dict[str, Any]) -> None:
        """Apply a change from the browser; an error in the user's observer shows in the view."""
        try:
            super().set_state(sync_data)
        except Exception as error:
            self.send({"id": "observer", "error": encodable(describe_error(error))})
