"""What every package needs: errors, file writing, progress, jit and vectors."""
