"""The `gazed` command."""
