"""ADRL's quadrotor, simulated in batches."""
