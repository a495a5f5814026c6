"""Looking at races: the page, the pictures and the video."""
