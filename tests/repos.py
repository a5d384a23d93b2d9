"""Real git repositories for tests."""

import os
import subprocess
import sys
from pathlib import Path


def git(path, *arguments):
    """Run git in `path`, whatever the developer's own git settings are, and return its output."""
    identity = {f"GIT_{who}_NAME": "developer" for who in ("AUTHOR", "COMMITTER")}
    identity |= {f"GIT_{who}_EMAIL": "developer@example.com" for who in ("AUTHOR", "COMMITTER")}
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **identity}
    done = subprocess.run(["git", *arguments], cwd=path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def make_repo(path, files):
    """A new repository with one commit on `main`. Returns the commit."""
    Path(path).mkdir(parents=True, exist_ok=True)
    git(path, "init", "--quiet", "--initial-branch=main")
    return commit(path, files)


def commit(path, files, branch=None):
    """Commit `files` (None deletes; text that starts with #! is executable) and return the commit.

    With `branch`, the commit goes there (a new branch starts from HEAD), and HEAD then returns to where it was.
    """
    if branch and branch != git(path, "branch", "--show-current"):
        git(path, "switch", "--quiet", *([] if git(path, "branch", "--list", branch) else ["--create"]), branch)
        sha = commit(path, files)
        git(path, "checkout", "--quiet", "-")
        return sha
    for name, text in files.items():
        _write(Path(path, name), text)
    if files:
        git(path, "--literal-pathspecs", "add", "--force", "--all", "--", *files)
    git(path, "commit", "--quiet", "--allow-empty", "--message", f"Change {len(files)} files")
    return git(path, "rev-parse", "HEAD")


def _write(file, text):
    if text is None:
        file.unlink()
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode())
    if text.startswith("#!"):
        file.chmod(0o755)


def offline_python():
    """`Repo` arguments under which `python` and `pytest` are this project's own: no network, no install."""
    return {
        "setup": "true",
        "mounts": [Path(sys.prefix)],
        # PYTHONPATH stands in for an editable install. This project's pytest plugins would only slow a sample down.
        "env": {"PYTHONPATH": ".:src", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    }
