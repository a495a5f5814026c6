"""Every package builds on these: errors, file writing, progress, jit and vectors."""
