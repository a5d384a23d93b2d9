rebase: |
  This applies the old patch, and leaves conflict markers where it does not fit: `git diff --binary {base} {head} | git apply --3way`
  {patch}
