"""What a client must know of ADRL's flight controller, which is AirSim's simple_flight."""

TICK_S = 0.003
"""The physics and the firmware's rate loop run at this period."""
STEP_TICKS = 7
STEP_S = STEP_TICKS * TICK_S
"""This is our control period, and also how often ADRL's server renews a command."""
MIN_THROTTLE = 0.05
"""Below this throttle the firmware does not control the body rates."""

RateGains = tuple[float, float, float]
"""These are the rate loop's proportional gains for roll, pitch and yaw."""
STOCK_RATE_GAINS: RateGains = (0.25, 0.25, 0.25)
