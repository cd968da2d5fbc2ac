"""Answering questions about a board from its log alone, without the code of its sources."""
