"""Episodes for learning: the batched environment, its tasks and Gymnasium. None needs torch."""
