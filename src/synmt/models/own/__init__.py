"""The models that synmt trains from random weights, which are OpenNMT-py's."""
