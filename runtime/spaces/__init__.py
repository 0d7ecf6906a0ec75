"""A task's own observations and actions, and their conversion to an algorithm's."""
