one_of_several: |
  This message reports several bugs, and each gets a fix of its own. Yours is only this one: {title}
reported_again: |
  A fix for this report was merged earlier, and its last addition says that the bug is still there. Find that fix in
  the git log and work out what it missed. If the code is right and only not released yet, end with `BLOCKED:` and say so.
