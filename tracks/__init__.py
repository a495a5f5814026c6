"""This package says where to fly: gates, tracks, their files and their geometry."""
