"""One recording's part of the journal, from joining it to handing over a `Recording`."""

import re

import numpy as np

from offload_nb.capture.cuda import _journal, driver, frameworks, journal
from offload_nb.capture.cuda.assembling import Circumstances, assemble
from offload_nb.capture.cuda.attachment import Attachment
from offload_nb.capture.cuda.journal import Mark, Snapshot
from offload_nb.capture.options import Options
from offload_nb.capture.recorder import Timebase, now
from offload_nb.model import Recording


class Capture:
    def __init__(
        self, attachment: Attachment, options: Options, thread: int, drained: bool
    ) -> None:
        """`thread` began the recording. `drained` says that the devices are known to be idle."""
        self._thread = thread
        self.options = options
        self._attachment = attachment
        self._busy = {} if drained else driver.default_streams_busy()
        self._drained = drained or not driver.devices_in_use()
        self._mark = Mark.now()
        self._final_wait: tuple[int, int] | None = None
        self._seen: tuple[Snapshot, Circumstances] | None = None
        self.is_open = True

    @property
    def limit(self) -> int:
        """One call more than is kept shows that the recording was cut."""
        return self._mark.calls + int(self.options.max_calls) + 1

    def note_attaching(self, began: int) -> None:
        _journal.add_call(journal.ATTACH, began)

    def wait(self) -> None:
        if self._attachment.has_callbacks and _journal.is_settled():
            return
        began = now()
        try:
            self._attachment.wait()
        finally:
            self._final_wait = began, now()

    def close(self, is_last: bool) -> None:
        self.is_open = False
        attachment, cupti = self._attachment, self._attachment.cupti
        if is_last:
            cupti.release()
        else:
            cupti.flush()
        snapshot = Snapshot.since(self._mark, cupti.functions)
        devices = np.unique(
            np.concatenate(
                [
                    rows["deviceId"]
                    for rows in snapshot.records.values()
                    if "deviceId" in (rows.dtype.names or ())
                ]
            )
        )
        self._seen = (
            snapshot,
            Circumstances(
                options=self.options,
                devices={device: driver.describe(device) for device in devices.tolist()},
                threads={t.native_id or 0: (t.ident or 0, t.name) for t in attachment.threads()},
                own_thread=self._thread,
                final_wait=self._final_wait,
                drained=self._drained,
                default_streams_busy=self._busy,
                has_callbacks=attachment.has_callbacks,
                cupti=str(cupti.version),
                frameworks=tuple(re.split("[._]", name)[0] for name in frameworks.imported()),
            ),
        )

    def recording(self, timebase: Timebase) -> Recording:
        seen, self._seen = self._seen, None
        return assemble(*seen, timebase) if seen else Recording()
