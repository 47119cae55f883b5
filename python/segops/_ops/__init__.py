"""The shipped calls: a module for each space."""
