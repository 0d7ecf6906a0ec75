"""What an episode runs on: a robot, or any Gymnasium env."""
