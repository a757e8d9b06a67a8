"""Running fits and storing each model's outcomes on the test cases."""
