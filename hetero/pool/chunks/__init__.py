"""Spreads the chunks of a reduction over devices."""
