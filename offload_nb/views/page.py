"""What a view is on Python's side: something that answers the questions of a JavaScript module."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from offload_nb.errors import OptionError

Answer = dict[str, Any]
"""JSON values, and one-dimensional NumPy arrays, which arrive as typed arrays."""


class Page(ABC):
    module: ClassVar[str]
    """The file under `web/` whose `mount` draws this page."""

    questions: ClassVar[tuple[str, ...]] = ()
    """The methods that it may call, with keyword arguments."""

    @abstractmethod
    def summary(self) -> Answer:
        """All that the first paint needs: a question might wait behind a running cell."""

    def child(self, key: str) -> "Page":
        """A page that this one can open inside itself."""
        raise OptionError(f"This view has no part {key!r}.")

    def exported_children(self) -> Sequence[str]:
        """The keys of the children that an exported file includes."""
        return ()

    def prepare(self, share: float) -> Answer:
        """What the module's `offline` answers from, in this share (up to 1) of a file's room."""
        return {}

    def opening(self) -> Answer:
        return {"module": self.module, "summary": self.summary()}

    def answer(self, path: Iterable[str], question: str, arguments: Mapping[str, Any]) -> Any:
        page = self
        for key in path:
            page = page.child(key)
        if question != "opening" and question not in page.questions:
            raise OptionError(f"This view cannot answer {question!r}.")
        return getattr(page, question)(**arguments)


class TopPage(Page):
    """The page of a whole result, which also stands on its own where no JavaScript runs."""

    interactive = True
    """False if the static output says all that there is to say."""

    is_long = False
    """Whether it is worth showing a draft first."""
    draft = False
    """While set, the summary and the static output leave out what takes long to work out."""

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def text(self) -> str:
        """The report for terminals."""

    def static_text(self) -> str:
        """The static output, for readers that show no HTML."""
        return self.text()

    @abstractmethod
    def static_html(self) -> str:
        """Made of the parts in `static`, and at most `static.MAX_BYTES` long."""
