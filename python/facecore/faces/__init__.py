"""The one way from a photo to a face."""
