"""Running the user's code under a recording: once, many times, or until the process exits."""
