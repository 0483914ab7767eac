"""A device's commands in flight: their order, their events and their faults."""
