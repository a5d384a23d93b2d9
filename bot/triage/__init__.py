"""From a message to a report with a kind and a group, and the states that it then goes through."""
