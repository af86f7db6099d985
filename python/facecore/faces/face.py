"""A face."""

#: The matcher sees every crop at this height and width.
CROP_SHAPE = (96, 80)
