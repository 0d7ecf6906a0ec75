"""Who may drive, and what stops the motors."""
