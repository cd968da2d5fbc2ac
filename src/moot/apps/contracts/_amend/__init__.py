"""Amendments: reading their instructions, and applying them to the contract's text."""
