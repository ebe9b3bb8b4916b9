"""Read a study as it was downloaded: its scans by their layout, and its tables by their columns."""
