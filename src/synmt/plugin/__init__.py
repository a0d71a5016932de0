"""The interfaces that methods and parsers implement, and how they are found."""
