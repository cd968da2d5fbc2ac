"""A campaign in which sources charge orders at a bank, and the checker reads its ledger."""
