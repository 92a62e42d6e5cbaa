"""Threads, memory, argument checks and text: nothing statistical."""
