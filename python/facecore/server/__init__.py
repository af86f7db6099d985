"""An HTTP API in CompreFace's style, and a page for people."""
