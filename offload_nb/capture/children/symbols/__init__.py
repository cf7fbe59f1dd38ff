"""Source lines for a compiled program, from the return addresses that it recorded.

modules      an executable file, and whether its code is the user's
binutils     the lines and names in such a file
line_tables  corrects a fault of binutils
stacks       looks up a journal's addresses, and reads the sources, while the files exist
builder      makes a recording's stacks from those, and says why lines are missing
"""
