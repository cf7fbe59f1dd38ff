"""Whether chunks can overlap, and safely. A race is found by its shape, and never by its luck."""

from offload_nb.model import MISSING, Phase
from offload_nb.workshop.attempt import Attempt
from offload_nb.workshop.grading import require

_LONGEST_CHAIN = 0.8  # of all commands; 1/2 with two even queues, and 2/3 with one for copies


def require_no_race(attempt: Attempt) -> None:
    """A kernel's arguments are not recorded, so the copies around it stand for its buffer."""
    commands, order = attempt.recording.commands, attempt.order
    uploads = attempt.made_by(attempt.transfers(Phase.UPLOAD))
    downloads = attempt.made_by(attempt.transfers(Phase.DOWNLOAD))
    kernels = attempt.made_by(attempt.launches)

    def precedes(earlier: int, later: int) -> bool:
        wait = order.wait_for(earlier)
        enqueued = attempt.recording.calls.start[commands.call[later]]
        return order.precedes(earlier, later) or (wait is not None and wait.end <= enqueued)

    last_use: dict[int, int] = {}
    for copy in sorted(uploads + downloads):
        before = last_use.get(commands.buffer[copy])
        if commands.buffer[copy] != MISSING:
            last_use[commands.buffer[copy]] = copy
        require(
            before is None or precedes(before, copy),
            "two queues use the same buffer, so one chunk can overwrite another.",
            "That is a race, even when the result looks right. Give each queue a buffer of its "
            "own, and choose both with the same index.",
        )
        if kernels and copy in downloads:
            filled = [up for up in uploads if up == before]
            require(
                any(
                    precedes(kernel, copy) and all(precedes(up, kernel) for up in filled)
                    for kernel in kernels
                ),
                "nothing makes a kernel run between one chunk's upload and its download.",
                "Only the commands of one queue keep their order. Put a chunk's upload, kernel "
                "and download in the same queue, in that order.",
            )


def require_overlap(attempt: Attempt) -> None:
    work = attempt.made_by(attempt.recording.commands.call)
    require(
        len(set(attempt.recording.commands.queue[work])) >= 2,
        "the result is right, but one queue does everything, one command at a time.",
        "Let the chunks take turns: queues[i % 2], with buffers[i % 2].",
    )
    hint = "A finish(), a wait() or a copy without is_blocking=False is left between the launches."
    if attempt.stalls and all(wait.is_hidden for wait in attempt.stalls):
        hint = "pyopencl waits for a copy when its event is dropped. Keep them all until the end."
    attempt.waits_at_end(hint)
    chain = attempt.order.longest_chain()
    require(
        chain <= _LONGEST_CHAIN * len(work),
        f"the result is right, but {chain} of the {len(work)} commands must run one after another.",
        "Give the queues equal shares of the chunks, and let neither wait for the other's events.",
    )
