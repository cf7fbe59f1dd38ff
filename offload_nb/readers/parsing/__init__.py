"""What the formats share to turn text into a `Report`: lines, tables, units and names."""
