"""Pupil Labs' Neon, through the real-time API of its Companion phone."""
