upkeep_first: This is your first look at the repository. Start from its last few commits.
upkeep_since: You last looked at {commit}. `git log --stat {commit}..HEAD` shows what has changed since.
