"""Any language, compared line by line."""
