"""The papers' extractors, their distances, and sparse coding."""
