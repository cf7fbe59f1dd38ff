"""From a magic's flags to a plan for running its code."""

import argparse
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from offload_nb.analysis.findings import RULES
from offload_nb.capture.options import Options
from offload_nb.errors import OptionError
from offload_nb.magics.cell import Namespace, Scope
from offload_nb.running.series import Params, Plan


def make_plan(
    shell: InteractiveShell, flags: argparse.Namespace, run: Callable[[], Any], names: Namespace
) -> Plan:
    """The plan binds the parameters of a sweep in `names`, before the set-up of each run."""

    def hook(flag: str, text: str | None, mode: str = "eval") -> Callable[..., Any] | None:
        if text is None:
            return None
        evaluate = snippet(shell, flag, text, names, mode)
        return lambda params, *result: evaluate()

    setup = hook("--setup", flags.setup, "exec")

    def bind_and_set_up(params: Params) -> None:
        names.update(params)
        if setup is not None:
            setup(params)

    return Plan(
        body=lambda params: run(),
        options=Options(
            sync=flags.sync,
            workgroups=flags.kernels or flags.workgroups,
            sample=flags.sample,
            children=flags.children,
            runtimes=flags.runtimes,
        ),
        repeat=flags.repeat,
        warmup=flags.warmup,
        setup=bind_and_set_up if flags.sweep else setup,
        check=hook("--check", flags.check),
        flops=hook("--flops", flags.flops),
        bytes=hook("--bytes", flags.bytes),
        label=flags.label,
        ignore=ignored_rules(flags),
    )


def ignored_rules(flags: argparse.Namespace) -> tuple[str, ...]:
    rules = tuple(rule.strip() for listed in flags.ignore for rule in listed.split(","))
    for rule in rules:
        if rule not in RULES:
            raise OptionError(
                f"--ignore: there is no rule {rule!r}. Choose from {', '.join(RULES)}."
            )
    return rules


def sweep_axes(shell: InteractiveShell, flags: argparse.Namespace, names: Namespace) -> Namespace:
    axes: Namespace = {}
    for name, expression in flags.sweep:
        if name in axes:
            raise OptionError(f"--sweep names {name} twice. Put all its values in one list.")
        evaluate = snippet(shell, "--sweep", expression, names)
        try:
            axes[name] = evaluate()
        except Exception as error:
            raise OptionError(
                f"--sweep {name}={expression} raised {error!r}. Give a list of values."
            ) from None
    return axes


def snippet(
    shell: InteractiveShell, flag: str, text: str, names: Namespace, mode: str = "eval"
) -> Callable[[], Any]:
    """Compile a flag's Python now, so that a typing error costs no run."""
    try:
        code = compile(text.strip(), f"<{flag}>", mode)
    except SyntaxError as error:
        raise OptionError(
            f"{flag} {text}: {error.msg}. It must be Python, in quotes if it has spaces."
        ) from None

    def evaluate() -> Any:
        with Scope([code], shell.user_global_ns, names) as namespaces:
            return eval(code, *namespaces)

    return evaluate


@contextmanager
def restoring(names: Namespace, borrowed: Params) -> Iterator[None]:
    """Put the borrowed names back as they were, or remove them if they were not there."""
    before = {name: names[name] for name in borrowed if name in names}
    try:
        yield
    finally:
        for name in borrowed:
            names.pop(name, None)
        names.update(before)
