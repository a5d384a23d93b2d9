"""Real git repositories for tests."""

import sys
from pathlib import Path

from bot.playground.github.git import git

ROOT = Path(__file__).parents[1]  # Loopbot's own


def make_repo(path, files):
    """A new repository with one commit on `main`. Returns the commit."""
    Path(path).mkdir(parents=True, exist_ok=True)
    git(path, "init", "--quiet", "--initial-branch=main")
    return commit(path, files)


def commit(path, files, branch=None):
    """Write and commit `files`, and return the commit.

    With `branch`, the commit goes there (a new branch starts from HEAD), and HEAD then returns to where it was.
    """
    if branch and branch != git(path, "branch", "--show-current"):
        git(path, "switch", "--quiet", *([] if git(path, "branch", "--list", branch) else ["--create"]), branch)
        sha = commit(path, files)
        git(path, "checkout", "--quiet", "-")
        return sha
    write_files(path, files)
    if files:
        git(path, "--literal-pathspecs", "add", "--force", "--all", "--", *files)
    git(path, "commit", "--quiet", "--allow-empty", "--message", f"Change {len(files)} files")
    return git(path, "rev-parse", "HEAD")


def write_files(folder, files):
    """Text or bytes by path. None deletes, and what starts with #! is executable."""
    for name, content in files.items():
        file = Path(folder, name)
        if content is None:
            file.unlink()
            continue
        data = content if isinstance(content, bytes) else content.encode()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        if data.startswith(b"#!"):
            file.chmod(0o755)
    return folder


def offline_python():
    """`Repo` arguments under which `python` and `pytest` are this project's own: no network, no install."""
    return {
        "setup": "true",
        "mounts": [Path(sys.prefix)],
        # PYTHONPATH stands in for an editable install. This project's pytest plugins would only slow a sample down.
        "env": {"PYTHONPATH": ".:src", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    }
