"""Clients for a running gazed daemon."""
