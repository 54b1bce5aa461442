"""Making a trained detector cheaper: channel pruning, and fine-tuning for INT8."""
