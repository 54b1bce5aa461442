"""The losses. Their tensor shapes depend only on the shapes of their inputs, and they never read a value."""
