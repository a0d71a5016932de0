"""The metrics that come with synmt."""
