"""The networks, in PyTorch: blocks, necks, heads, the named architectures and export."""
