"""The attribution methods, a file for each family. `catalogue` lists them."""
