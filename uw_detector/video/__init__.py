"""Video files, streams and packets, on PyAV. Only `names` loads without it."""
