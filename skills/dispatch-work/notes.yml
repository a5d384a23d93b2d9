may_dispatch: If the task is several large, independent changes, view {path} first.
briefs_taken: "{count} briefs are noted. They start when you end your turn with no edits of your own."
briefs_refused: "The briefs are refused, and none will start: {why}"
briefs_and_edits: There are both briefs and edits of your own. Revert the edits, or write `[]` to briefs.json.
part_of: |
  That is one part of the request below, and others do the rest. Only this part is to be done here, and only as far as it serves the request.
  {request}
