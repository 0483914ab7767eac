"""Reductions along some axes of a space, which leave an array.

Each *cell* of the result has a *line* of indices. A line is cut into *stretches*: the blocks of its
last axis, for each index of its other axes. A stretch is folded by strands, and the stretches join
in pairs. All of that follows from the lengths alone, so any device may share it out as it likes.
"""
