"""Makes a kernel's integers Python's, or else an error, with as few checks as possible.

The front end computes in wrapping machine integers, and leaves `marks`. `demand` finds the results
of which only the low bits are used. Of the other marks, those that `intervals` can't settle become
`checks`.
"""
