"""Everything before the race: simulation, the HJB solver, training and evaluation."""
