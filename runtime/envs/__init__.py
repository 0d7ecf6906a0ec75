"""The task of a Gymnasium env."""
