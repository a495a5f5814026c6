"""The fastest lap that physics allows, as a yardstick for policies."""
