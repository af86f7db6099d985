"""A file for each pretrained model: its source, what it is fed, how it runs, and its constants."""
