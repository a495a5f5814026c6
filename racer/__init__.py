"""Flying a race: the loop, the link to ADRL, the referee and the flight record."""
