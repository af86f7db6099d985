"""Scoring faces against named templates, and accepting or rejecting them."""
