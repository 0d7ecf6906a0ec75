"""The task of a robot on a lane, whatever its body."""
