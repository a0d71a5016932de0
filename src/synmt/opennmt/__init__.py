"""What a method needs of OpenNMT-py: batches, its own loss, and the states and attention of a network."""
