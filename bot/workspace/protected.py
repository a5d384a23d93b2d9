"""Changes that the bot never commits."""

import re

from bot import limits

GITLINK = "160000"
# A change here would run with the secrets of the repository's CI as soon as the branch is pushed.
CI_FILE = re.compile(
    r"""\.github$ | \.github/(workflows|actions)(/|$) | \.(gitea|forgejo)(/|$) | \.gitlab$ | \.gitlab/ci(/|$)
    | \.(circleci|buildkite|woodpecker|semaphore|teamcity|tekton|azure-pipelines|ci)(/|$)
    | (.*/)?( [^/]*\.gitlab-ci\.ya?ml | Jenkinsfile([.-][^/]*)? | [^/]*\.jenkinsfile
            | \.?(azure-pipelines|bitbucket-pipelines|appveyor|cloudbuild|buildspec|codemagic|bitrise)[^/]*\.ya?ml
            | \.(travis|drone|cirrus|woodpecker)\.(ya?ml|star|jsonnet) )$""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
# A small patch can hold a huge file, compressed.
LARGEST_FILE = 32 * limits.MB
TOO_LARGE = (
    f"The change is larger than {limits.PATCH // limits.MB} MB. "
    "Remove generated or bulky files from it, or list them in .gitignore."
)


def too_large(patch: bytes) -> bool:
    return len(patch) > limits.PATCH or any(
        int(size) > LARGEST_FILE for size in re.findall(rb"^(?:literal|delta) (\d{1,20})", patch, re.MULTILINE)
    )


def objection(path: str, *modes: str) -> str | None:
    if GITLINK in modes or path.lower() == ".gitmodules":
        return f"The change touches a submodule (gitlink): {path}. Leave that to a person."
    if CI_FILE.match(path):
        return f"The change touches a CI file: {path}. Leave that to a person."
    return None
