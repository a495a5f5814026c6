"""The link to AirSim Drone Racing Lab (ADRL), real or mock, over msgpack-rpc."""
