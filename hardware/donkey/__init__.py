"""The Donkey Car's body, the link to it, the watchdog that runs on it, and its owners' tubs."""
