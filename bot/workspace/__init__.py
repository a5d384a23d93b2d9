"""The trusted mirror, checkouts and the sandbox."""
