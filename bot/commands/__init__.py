"""What a person asked: one grammar, one authorization function."""
