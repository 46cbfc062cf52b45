"""A virtual conditioning lab."""
