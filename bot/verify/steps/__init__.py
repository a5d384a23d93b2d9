"""The steps of a proof. Each fills in its evidence, or raises Rejected."""
