"""A function of elements over arrays, with NumPy's broadcasting."""
