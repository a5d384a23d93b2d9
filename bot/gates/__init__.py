"""Done, caps and progress: decisions as plain functions of data."""
