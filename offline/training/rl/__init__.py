"""The stages that learn a network, by cloning and by policy gradient."""
