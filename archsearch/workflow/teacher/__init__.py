"""The teacher of `run` and `train`: its inputs, and the stage that prepares it."""
