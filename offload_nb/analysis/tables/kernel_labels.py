"""What reports say beside a kernel's name: its local sizes, and what tells it from namesakes."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from typing import Any

import pandas as pd

from offload_nb.analysis.formatting import is_absent, place

_OPTION = re.compile(r"""(?:-[DI]\s+)?(?:"[^"]*"|'[^']*'|\S)+""")

Row = Mapping[Hashable, Any]


def stem(name: str) -> str:
    """The name that namesakes share."""
    return re.sub(r"#\d+$", "", name)


def range_text(sizes: tuple[int, ...] | None) -> str:
    return "auto" if sizes is None else "×".join(map(str, sizes))


def with_labels(kernels: pd.DataFrame, launches: pd.DataFrame) -> pd.DataFrame:
    """With the columns `kernel`, `local_sizes` and `differs_by`."""
    sizes = defaultdict[str, set[str]](set)
    for name, whole, local in launches[["kernel", "global_size", "local_size"]].to_numpy():
        if whole is not None:  # a log may state no range
            sizes[name].add(range_text(local))
    texts = {
        name: min(own) if len(own) == 1 else f"{len(own)} sizes" for name, own in sizes.items()
    }
    table = kernels.reset_index()
    names = table["kernel"]
    return table.assign(local_sizes=names.map(texts), differs_by=names.map(distinctions(kernels)))


def distinctions(kernels: pd.DataFrame) -> dict[str, str]:
    """By kernel, for those with namesakes."""
    groups = defaultdict[str, dict[str, Row]](dict)
    for row in kernels.reset_index().dropna(subset="kernel").to_dict("records"):
        groups[stem(row["kernel"])][row["kernel"]] = row
    found: dict[str, str] = {}
    for group in groups.values():
        if len(group) > 1:
            found |= zip(group, _differences(group.values()), strict=True)
    return {name: text for name, text in found.items() if text}


def _differences(rows: Collection[Row]) -> list[str]:
    facts = [_facts(row) for row in rows]
    shared = set.intersection(*map(set, facts))
    texts = [" ".join(fact for fact in own if fact not in shared) for own in facts]
    # What is left to set two builds on one device apart.
    return [
        f"{text} source".strip() if texts.count(text) > 1 and _is_built(row) else text
        for text, row in zip(texts, rows, strict=True)
    ]


def _is_built(row: Row) -> bool:
    return not is_absent(row["options"])


def _facts(row: Row) -> list[str]:
    facts: list[str] = _OPTION.findall(row["options"]) if _is_built(row) else []
    if not is_absent(row["file"]):
        facts.append(f"built at {place(row['file'].rpartition('/')[2], row['line'])}")
    for column, words in (("registers", "{} registers"), ("device", "device {}")):
        facts += [] if is_absent(row[column]) else [words.format(row[column])]
    return facts
