"""The episode loop, and the policies that choose its actions."""
