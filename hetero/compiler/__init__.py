"""Python in, a checked and lowered `Program` out; `program.py` lists the stages."""
