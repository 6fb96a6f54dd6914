"""Makes faults, and harmless controls, in copies of a task. Nothing here imports the gate."""
