"""The built-in algorithms, rewards and robots. They use the same hooks as outside ones."""
