"""Deciding which source runs when. `jobs` has the life of a trigger, and is the place to start."""
