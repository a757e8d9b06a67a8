"""The views of the Explanation page."""
