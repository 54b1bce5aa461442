"""The teacher: its ViT detector, the labels that it makes, and its stored form."""
