"""The parts of scripts/time_peers."""
