"""The front end's engine for `hetero.language.arrays`: arrays as values inside a kernel.

A new array of small constant shape is a list of elements, which end up in registers. Any other is
*lazy*: a function from an index to an element, traced wherever an element is read, which fuses the
loops. Both are guesses, since the array may later be written, or read after a store has changed
what it was made of. Then it is noted as one to be *kept* in memory, and the kernel is traced again.

| module | is |
|---|---|
| `lengths` | run-time lengths, and the bounds that a launch puts on them |
| `ledger` | the guesses of one run, and the check on them |
| `flow` | loops, branches and folds, as IR |
| `bases` | where elements come from |
| `engine` | the primitives |
| `carrying` | arrays where paths meet |
"""
