"""Workers that serve every board in a store, and open only those that have work."""
