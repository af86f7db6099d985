"""Tables, pages and plots, drawn from plain data."""
