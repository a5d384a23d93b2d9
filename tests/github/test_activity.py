import pytest

from bot import limits
from bot.github.activity import read_activity
from bot.github.checks import LOG_CHARACTERS, read_log
from bot.github.client import GitHub
from bot.github.remarks import reply_once
from bot.playground.github import LocalGitHub
from tests.repos import commit, make_repo

SLUG = "acme/shop"


@pytest.fixture
async def scene(tmp_path):
    make_repo(tmp_path / "source", {"a.txt": "a"})
    commit(tmp_path / "source", {"a.txt": "b"}, branch="change")
    async with LocalGitHub(tmp_path / "github") as local, GitHub(local.token, local.api_url) as github:
        local.add_repo(SLUG, tmp_path / "source")
        yield local, github, local.add_pull(SLUG, "change")


@pytest.mark.parametrize("page_size", [100, 7])
async def test_a_comment_that_starts_a_new_page_is_found_behind_an_unchanged_one(scene, page_size):
    local, github, pull = scene
    local.page_size = page_size
    for number in range(100):
        local.add_comment(pull, f"Comment {number}")
    assert len((await read_activity(github, SLUG, 1)).remarks) == 100
    local.add_comment(pull, "One more")
    assert (await read_activity(github, SLUG, 1)).remarks[100].body == "One more"


async def test_no_statuses_are_not_pending_and_a_cancelled_job_is_not_for_fixing(scene):
    local, github, pull = scene
    assert not (await read_activity(github, SLUG, 1)).ci.green
    local.add_check_run(pull, "tests", "success")
    assert (await read_activity(github, SLUG, 1)).ci.green
    local.add_check_run(pull, "deploy", "cancelled")
    ci = (await read_activity(github, SLUG, 1)).ci
    assert (ci.green, ci.broken) == (False, [])


async def test_a_huge_log_is_bounded_and_a_missing_one_leaves_the_summary(scene):
    local, github, pull = scene
    local.add_check_run(pull, "huge", "failure", "line\n" * (limits.DOWNLOAD // 5) + "past the limit")
    local.add_check_run(pull, "expired", "failure")["output"]["summary"] = "Two tests failed"
    huge, expired = [await read_log(github, SLUG, check) for check in (await read_activity(github, SLUG, 1)).ci.broken]
    assert len(huge) == LOG_CHARACTERS
    assert "past the limit" not in huge
    assert expired == "Two tests failed"


async def test_a_reply_to_a_deleted_comment_goes_into_the_discussion_once(scene):
    _, github, pull = scene
    for _ in range(2):
        await reply_once(github, SLUG, 1, 404, "key", "Done.")
    assert len(pull.comments) == 1
    assert not (await read_activity(github, SLUG, 1)).remarks
