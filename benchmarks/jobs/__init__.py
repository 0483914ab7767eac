"""The jobs of everyday.py: each is written the natural way, for hetero and for its peers."""
