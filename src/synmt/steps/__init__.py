"""What each kind of job reads and writes."""
