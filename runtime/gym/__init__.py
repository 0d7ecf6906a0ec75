"""`CozmoDriver-v0`, for outside libraries."""
