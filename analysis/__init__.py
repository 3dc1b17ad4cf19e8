"""Finished recordings as tables, BIDS data sets and reports."""
