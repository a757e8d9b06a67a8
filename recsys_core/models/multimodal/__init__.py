"""Models of calls and web sessions together (Bruun et al., 2024)."""
