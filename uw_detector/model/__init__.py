"""What a model file is: the catalog, its metadata, and what its outputs mean."""
