"""Sessions, and the reads, writes and creations that they run."""
