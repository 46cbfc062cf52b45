"""Designs written for other simulators, turned into protocols with the same meaning."""
