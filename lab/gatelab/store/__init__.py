"""DuckDB: the only SQL schema, and the only writer."""
