"""The pipeline, its workers and everything that it publishes on."""
