"""What the links to all robots share: reconnecting, and the guard process."""
