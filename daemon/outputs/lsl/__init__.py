"""Gaze and events as streams of the Lab Streaming Layer."""
