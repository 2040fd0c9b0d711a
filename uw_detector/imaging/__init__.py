"""Pixels: camera encodings, image files, the letterbox and drawing."""
