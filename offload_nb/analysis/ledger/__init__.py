"""Where each nanosecond of one run went: its waits, and the commands that they waited for."""
