"""Training: augmentation, assignment, loss and the loop."""
