"""Minimum time to one gate for a point mass: the Hamilton-Jacobi-Bellman stage."""
