"""Stand-ins on 127.0.0.1 for the phone app (`app`) and the robot (`robot`), on the simulator."""
