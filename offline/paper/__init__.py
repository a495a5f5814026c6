"""`reproduce`: the HJB-RL paper's tables and figures, from our policies."""
