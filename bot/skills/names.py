"""The built-in skills that code refers to."""

BROWSER, DISPATCH = "browser", "dispatch-work"  # offered to the agent; the others are the harness's own prompts
TICK = "tick"
UPGRADE, TRIAGE, UPKEEP = "upgrade-dependencies", "triage-issues", "repository-upkeep"  # a timed loop's chores
FIX_CI, ANSWER_REVIEW, REBASE = "fix-ci", "answer-review", "rebase"  # work on a pull request
