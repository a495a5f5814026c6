FRAMES_PER_S = 24


def pictures(episodes): ...
