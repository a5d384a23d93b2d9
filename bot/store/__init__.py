"""The tables that are the record of everything, and their migrations."""
