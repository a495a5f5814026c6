"""Where to fly: gates, tracks, their files and their geometry."""
