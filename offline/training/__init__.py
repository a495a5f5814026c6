"""The stages that make a policy, and the run folder that they write to."""
