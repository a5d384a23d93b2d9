# What the harness tells the agent in the course of a run.
check: |
  The check is `{command}`, which must {target}. Taken from the base whatever you change: {frozen}. Now: {reason}
  {output}
no_check: There is no check command. The tests must still pass, and a reviewer judges the goal from your diff.
no_setup: The repository's setup failed, so its dependencies are missing. You can read the code, and may be unable to run it.
no_checkout: You have no checkout and no shell. {why}
not_done: |
  Not done yet: {reason}
  {output}
  This is round {number} of {rounds}. Your edits are still in place.
vetoed: The checks pass, but the reviewer does not accept the work. {evidence}
stalled: |
  An earlier attempt got stuck: {reason}.
  {tried}
  The harness's last check said: {finding}
  Do not vary that approach. Find which of its assumptions is false, by reading the code or printing values, before you edit.
again: |
  An earlier run stopped short: {reason}
  {tried}
  A person has granted one more try.
earlier: |
  This follows on from an earlier conversation in the same thread.
  {log}
summarised: |
  You have already worked on this. The conversation grew too long, so here are notes on it.
  {summary}
patched: Earlier edits are in the checkout; `git status` and `git diff` show them. Keep them or revert them as you see fit.
restarted: Your shell was restarted, so its variables, background processes and /tmp are gone. Saved edits are in place.
lost: |
  Changes made by these calls were lost, so repeat any that you still need:
  {calls}
not_run: This call was interrupted or never ran. Whatever it changed is gone.
steer: |
  A person who may direct this run adds the following. It overrides the task where they differ.
  {text}
empty: Your reply was empty. Go on with the task, or say what you did.
too_long_to_review: The diff is longer than {limit:,} characters, which is too much to review. Make the change smaller.
bare_mention: (They mentioned you without words. Help with what the thread is about.)
skills: |
  Skills are the team's instructions for certain tasks. If one fits, first view {shelf}/NAME/SKILL.md and follow it; the files that it names lie beside it.
  {skills}
named_skill: |
  The person names the skill {skill}, so follow it. This is {path}; the files that it names lie beside it.
  {body}
skills_in_use: "You were following these skills, so view them again: {paths}"
broken_skill: "The person names a skill that is broken. Tell them so, with its file and line: {fault}"
only_skills: "There is no checkout. You can only view the files of skills: {files}"
house_rules: |
  Follow the repository's own rules, except where they need a network or go against the above:
  {rules}
nested_rules: "Read and follow these before you work in their folders: {paths}"
pictures: "The harness took these pictures of the page, before and after the change, with: {arguments}"
