"""What a user asks for: settings, the plugins that they name, and which owns each key."""
