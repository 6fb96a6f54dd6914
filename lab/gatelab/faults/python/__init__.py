"""The edits that faults and controls make to Python."""
