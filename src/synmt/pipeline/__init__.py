"""From settings to keyed jobs, and from jobs to finished folders."""
