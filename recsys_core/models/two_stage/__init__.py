"""Base models propose candidates, and boosted trees rank them (Della Volpe et al., 2022)."""
