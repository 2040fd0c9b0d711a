"""Files, arrays and the allocator."""
