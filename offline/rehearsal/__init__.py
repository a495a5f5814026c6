"""Fly a race in our simulator before it is flown for real, and learn from what fails."""
