"""One hue per family, from Okabe and Ito's colour-blind-safe set; a shade of it per phase.

The shades are mid-tones, so that the same colours serve light and dark themes.
"""

from offload_nb.model import Phase

FAMILY_COLORS = {
    "setup": "#cc79a7",
    "memory": "#d55e00",
    "transfer": "#1f7fc0",
    "dispatch": "#e69f00",
    "kernel": "#009e73",
    "host": "#a3aab3",
    "other": "#7d7368",
}

_SHADES = {
    Phase.INIT: "#e2aecb",
    Phase.RELEASE: "#eb935a",
    Phase.DOWNLOAD: "#62b8ea",
    Phase.COPY: "#4a6a9c",
    Phase.ARGUMENTS: "#b07a00",
    Phase.LATENCY: "#f2c65a",
    Phase.SYNC: "#d1b070",
    Phase.PROFILER: "#b5a99b",
}

PHASE_COLORS = {phase: _SHADES.get(phase, FAMILY_COLORS[phase.family]) for phase in Phase}
