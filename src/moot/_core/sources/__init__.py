"""What a user writes: sources, their triggers, permissions and budgets, and teams of them."""
