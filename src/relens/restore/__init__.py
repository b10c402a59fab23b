"""Restoring one picture whose degradation is known."""
