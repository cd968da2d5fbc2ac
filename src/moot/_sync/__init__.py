"""The board for code that is not async."""
