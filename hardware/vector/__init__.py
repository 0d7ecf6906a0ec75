"""Anki Vector's body, and the link to it."""
