"""What to command: policies, their aids, the attitude loop and checkpoint files."""
