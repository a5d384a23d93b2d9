"""What all loops that a person starts have in common: a row, a clock, an expiry and a limit on failures."""
