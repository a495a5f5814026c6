"""Places in the world, whose axes are north, east and down. Quaternions are w, x, y, z."""

Point = tuple[float, float, float]
Orientation = tuple[float, float, float, float]

MAX_COORDINATE_M = 10_000
"""float32 resolves a millimetre up to this far from the origin."""
