"""What the links to Cozmo and Vector share. One's firmware descends from the other's."""
