"""A headless stand-in for ADRL that refuses what ADRL refuses."""
