"""Trains any model: pure steps, the loop over them, checkpoints and warm starts."""
