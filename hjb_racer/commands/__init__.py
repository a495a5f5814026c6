"""One module for each command: the function that does its work, and the printer of its result."""
