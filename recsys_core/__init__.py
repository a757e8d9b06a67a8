"""reclens: what recommenders suggest to a person, why, and whom they serve worse."""
