"""Who drives, when, and what stops the motors."""
