"""The systemd units, shipped in the wheel."""
