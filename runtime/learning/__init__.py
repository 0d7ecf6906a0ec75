"""The learner process and its replay memory."""
