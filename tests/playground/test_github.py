import asyncio

import aiohttp
import gidgethub
import pytest
from gidgethub.aiohttp import GitHubAPI

from bot.playground.github import LocalGitHub
from bot.playground.github.git import git

REPO = "/repos/acme/shop"
PULL = {"title": "Fix", "head": "fix", "base": "main", "draft": True}


@pytest.fixture
def source(tmp_path):
    git(tmp_path, "init", "-q", "-b", "main", "source")
    source = tmp_path / "source"
    git(source, "commit", "--allow-empty", "-m", "Start")
    git(source, "branch", "empty")
    git(source, "branch", "fix", git(source, "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Fix"))
    return source


@pytest.fixture
async def github(tmp_path, source):
    async with LocalGitHub(tmp_path / "github") as github:
        github.add_repo("acme/shop", source)
        yield github


@pytest.fixture
async def session():
    async with aiohttp.ClientSession() as session:
        yield session


@pytest.fixture
def api(github, session):
    return GitHubAPI(session, "tests", oauth_token=github.token, base_url=github.api_url, cache={})


async def test_git_needs_the_token_and_a_push_moves_the_pull_request(github, api, tmp_path):
    def clone(password):
        url = f"{github.url}/acme/shop.git".replace("//", f"//anyone:{password}@")
        return asyncio.to_thread(git, tmp_path, "clone", "-b", "fix", url, "clone")

    with pytest.raises(RuntimeError, match="Authentication failed"):
        await clone("wrong")
    await clone(github.token)
    await api.post(f"{REPO}/pulls", data=PULL)
    git(tmp_path / "clone", "commit", "--allow-empty", "-m", "More")
    github.refuse_pushes = True
    with pytest.raises(RuntimeError, match="remote rejected"):
        await asyncio.to_thread(git, tmp_path / "clone", "push")
    github.refuse_pushes = False
    await asyncio.to_thread(git, tmp_path / "clone", "push")
    pushed = git(tmp_path / "clone", "rev-parse", "HEAD")
    assert (await api.getitem(f"{REPO}/pulls/1"))["head"]["sha"] == pushed

    github.merge(github.pulls[0])
    assert git(github.git_dir("acme/shop"), "rev-parse", "main^2") == pushed
    assert await api.getitem(f"{REPO}/pulls") == []
    [listed] = await api.getitem(f"{REPO}/pulls?state=all&head=acme:fix")
    assert listed["merged_at"]
    assert "merged" not in listed


async def test_bad_pull_requests_are_refused(github, api):
    github.refuse_drafts = True
    for change, complaint in [
        ({}, "Draft pull requests"),
        ({"head": "missing"}, "head"),
        ({"head": "empty"}, "No commits"),
        ({"body": "x" * 65_537}, "too long"),
    ]:
        with pytest.raises(gidgethub.BadRequest) as caught:
            await api.post(f"{REPO}/pulls", data=PULL | change)
        assert (caught.value.status_code, complaint in str(caught.value.errors)) == (422, True)
    assert not github.pulls
    api.oauth_token = "wrong"
    with pytest.raises(gidgethub.BadRequest, match="Bad credentials"):
        await api.getitem(REPO)


async def test_a_failure_after_the_effect_leaves_a_duplicate(github, api):
    github.fail("POST", "/pulls", retry_after=3)
    github.fail("POST", "/pulls", after_effect=True)
    with pytest.raises(gidgethub.BadRequest, match="secondary rate limit"):
        await api.post(f"{REPO}/pulls", data=PULL)
    with pytest.raises(gidgethub.GitHubBroken):
        await api.post(f"{REPO}/pulls", data=PULL)
    with pytest.raises(gidgethub.ValidationError, match="already exists for acme:fix"):
        await api.post(f"{REPO}/pulls", data=PULL)
    assert [call.status for call in github.calls] == [403, 502, 422]
    assert (await api.patch(f"{REPO}/pulls/1", data={"state": "closed"}))["state"] == "closed"


async def test_reviews_comments_pages_and_etags(github, api):
    pull = github.add_pull("acme/shop", "fix")
    github.page_size = 1
    github.add_review(pull, "CHANGES_REQUESTED")
    github.add_review(pull, "APPROVED", user="stranger")
    for _ in range(2):
        states = [review["state"] async for review in api.getiter(f"{REPO}/pulls/1/reviews")]
        assert states == ["CHANGES_REQUESTED", "APPROVED"]
    assert [call.status for call in github.calls] == [200, 200, 304, 304]
    for user, level in (("maintainer", "write"), ("stranger", "none")):
        assert (await api.getitem(f"{REPO}/collaborators/{user}/permission"))["permission"] == level

    comment = github.add_review_comment(pull, "Rename this", "app.py")
    reply = await api.post(f"{REPO}/pulls/1/comments/{comment['id']}/replies", data={"body": "Done"})
    assert (reply["in_reply_to_id"], reply["user"]["login"]) == (comment["id"], github.login)
    await api.post(f"{REPO}/issues/1/labels", data=["needs review"])
    await api.post(f"{REPO}/issues/1/comments", data={"body": "Receipt"})
    assert (pull.labels, pull.comments[0]["body"]) == (["needs review"], "Receipt")


async def test_checks_statuses_and_logs(github, api, session):
    pull = github.add_pull("acme/shop", "fix")
    combined = await api.getitem(f"{REPO}/commits/{pull.sha}/status")
    assert (combined["state"], combined["total_count"]) == ("pending", 0)
    github.add_status(pull, "deploy", "error")
    assert (await api.getitem(f"{REPO}/commits/{pull.sha}/status"))["state"] == "failure"

    github.add_check_run(pull, "tests", None)
    github.add_check_run(pull, "tests", "failure", log="1 failed")
    [run] = (await api.getitem(f"{REPO}/commits/{pull.sha}/check-runs"))["check_runs"]
    assert (await api.getitem(f"{REPO}/commits/main/check-runs"))["total_count"] == 0
    url = f"{github.api_url}{REPO}/actions/jobs/{run['id']}/logs"
    async with session.get(url, headers={"Authorization": f"Bearer {github.token}"}) as response:
        assert (response.history[0].status, await response.text()) == (302, "1 failed")
