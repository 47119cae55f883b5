"""Tuning from Python. libsegtune does the searching, timing, checking and storing."""
