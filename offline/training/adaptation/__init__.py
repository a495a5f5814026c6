"""`adapt`: records → residuals → Gaussian process → sampled drones → a policy that is safe on them.

The method is safe trajectory sampling (Zwane et al.).
"""
