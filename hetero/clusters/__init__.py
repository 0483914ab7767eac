"""The devices of several MPI ranks as one, and grids that are split among them."""
