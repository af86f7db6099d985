"""Frames in and out, and following faces through them."""
