"""What is common to all engines once a run is read: its key, its observation, sweeps, and the way into a home."""
