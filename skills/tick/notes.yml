tick_first: It is {now}. The routine runs {when}, and this is its first tick.
tick_later: >-
  It is {now}. The routine runs {when}. Its last tick was on {last}; cover all the time since then.
tick_pace: >-
  You choose when to look again. End your answer, also a `NOTHING NEW`, with a line `NEXT: N`, where N is minutes from
  1 to 60. Each tick costs money, so choose the longest wait after which the news would still be of use.
tick_until: >-
  The routine ends when this holds: {condition}

  An evaluator decides that from the data and from your commands' output, so look at whatever would show it.
