"""A goal's check, guarded like a proof."""
