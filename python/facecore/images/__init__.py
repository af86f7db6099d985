"""Decoding pictures, and the one answer to who is in which file."""
