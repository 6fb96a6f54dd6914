"""Results as people and programs read them. Users' text stays text in every format."""
