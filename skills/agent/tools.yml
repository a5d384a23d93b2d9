# Ordinary tools with the names and arguments of Claude's built-in ones, so that compatible servers work too.
- name: bash
  description: Run a command in a persistent bash shell. No stdin. Long output is cut in the middle. Start servers with &.
  input_schema:
    type: object
    properties:
      command: {type: string}
    required: [command]
- name: str_replace_based_edit_tool
  description: >-
    view a file, image or folder (view_range is [first, last] line); create a file from file_text;
    str_replace old_str, which must occur exactly once, with new_str; insert insert_text after insert_line.
  input_schema:
    type: object
    properties:
      command: {type: string, enum: [view, create, str_replace, insert]}
      path: {type: string}
      view_range: {type: array, items: {type: integer}}
      file_text: {type: string}
      old_str: {type: string}
      new_str: {type: string}
      insert_line: {type: integer}
      insert_text: {type: string}
    required: [command, path]
