"""From unlabelled dives to frames that are worth labelling."""
