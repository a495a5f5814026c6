"""Many seeded races: flying them, and writing down what came of each."""
