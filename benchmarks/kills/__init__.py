"""Runs that are killed, or meet another mishap, at random moments, and are then resumed."""
