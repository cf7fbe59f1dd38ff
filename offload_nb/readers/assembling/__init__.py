"""From a `Report` to a `Recording`: its sums and its timeline."""
