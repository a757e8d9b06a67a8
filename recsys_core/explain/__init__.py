"""Why a model recommended an item, measured on edits of the history."""
