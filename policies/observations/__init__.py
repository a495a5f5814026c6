"""What a network is shown of a race, and how its output becomes thrust."""
