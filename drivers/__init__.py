"""What comes in: trackers, cameras, the simulator and files."""
