"""The methods and parsers that ship with synmt."""
