"""The graph recommender of Bruun et al., and the baselines that it is compared with."""
