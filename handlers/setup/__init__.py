"""Setting the bot up, and finding out what is wrong with a set-up."""
