"""Profiles, and the tuning that rests on them."""
