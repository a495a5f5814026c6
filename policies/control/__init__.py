"""What stands between a controller and the drone: the attitude loop and the aids."""
