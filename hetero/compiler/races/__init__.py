"""No race goes unnoticed: prove that a kernel has none, or else compile it to check.

`accesses` lists what a kernel does to its arrays, and `proof` shows that no two indices meet, with
`polynomials` and `inequalities`. For the rest, `watching` adds the `claims` that find a race as it
happens, and `dependence` tells when a clean run vouches for the next.
"""
