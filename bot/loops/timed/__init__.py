"""/loop and /schedule: a person's own words or script, carried out again and again."""
