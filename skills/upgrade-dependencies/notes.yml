upgrade: "{title}, and adapt the project's code only as far as the new version needs."
bumped: A script changed the version, and nothing else was needed. No model was called.
