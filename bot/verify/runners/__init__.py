"""Finding a repository's test suites, running them, and reading their results."""
