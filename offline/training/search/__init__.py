"""Direct policy search: tune a few gains from whole races, with no gradient."""
