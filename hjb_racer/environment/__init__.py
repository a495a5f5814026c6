"""The race as a Gymnasium environment, for one drone and for many."""
