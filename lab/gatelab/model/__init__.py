"""Frozen records and closed outcome types. Imports nothing else of gatelab's."""
