"""Arrays that are split over the ranks of a cluster, for stencil codes. See docs/grids.md."""

from hetero.clusters.grid.grid import Grid

__all__ = ["Grid"]
