import asyncio

import pytest

from bot.config import Repo
from bot.errors import LoopbotError, Unavailable, UsageError
from bot.github.client import GitHub, git_hosts, slug_of
from bot.github.pulls import get_pull, open_pull
from bot.playground.github import LocalGitHub
from bot.playground.github.git import git

SLUG = "acme/shop"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    git(source, "init", "-q", "-b", "main")
    git(source, "commit", "--allow-empty", "-m", "Start")
    git(source, "branch", "empty")
    for branch in ("loopbot/fix+1", "other"):
        git(source, "branch", branch, git(source, "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", branch))
    return source


@pytest.fixture
async def local(tmp_path, source):
    async with LocalGitHub(tmp_path) as local:
        local.add_repo(SLUG, source)
        yield local


@pytest.fixture
async def github(local):
    async with GitHub(local.token, local.api_url) as github:
        yield github


def propose(github, slug=SLUG, **fields):
    usual = {"branch": "loopbot/fix+1", "base": "main", "title": "Fix export", "body": "Receipt"}
    return open_pull(github, slug, **usual | fields)


async def test_a_branch_gets_one_draft_which_is_kept_up_to_date(local, github):
    local.add_pull(SLUG, "other")
    first = await propose(github)
    assert await propose(github) == first
    assert not [call for call in local.calls if call.method == "PATCH"]
    assert await propose(github, title="Fix\nmore", body="Newer", label="needs review") == first
    _, pull = local.pulls
    assert (pull.draft, pull.title, pull.body, pull.labels) == (True, "Fix more", "Newer", ["needs review"])
    assert (first.number, first.url, first.state) == (pull.number, pull.url, "open")


@pytest.mark.parametrize("fault", [{"drop": True}, {"status": 502}, {"status": 422}])
async def test_a_creation_whose_answer_failed_is_found(local, github, fault):
    local.fail("POST", "/pulls", after_effect=True, **fault)
    assert (await propose(github)).number == 1
    assert len(local.pulls) == 1


async def test_two_at_once_make_one(local, github):
    first, second = await asyncio.gather(propose(github), propose(github))
    assert (first, len(local.pulls)) == (second, 1)


@pytest.mark.parametrize("ending", ["close", "merge"])
async def test_an_ended_one_is_left_alone(local, github, ending):
    await propose(github)
    getattr(local, ending)(local.pulls[0])
    again = await propose(github, body="Newer")
    assert again == await get_pull(github, SLUG, 1)
    assert (again.state, [pull.body for pull in local.pulls]) == (f"{ending}d", ["Receipt"])


async def test_no_drafts_no_labels_and_too_many_words_are_no_obstacle(local, github):
    local.refuse_drafts = True
    local.fail("POST", "/labels", status=403)
    await propose(github, title="t" * 300, body="`@admin`\n" * 9000, label="needs review")
    (pull,) = local.pulls
    assert (pull.draft, pull.labels) == (False, [])
    assert set(pull.body.splitlines()) == {"`@admin`", "", "(cut: GitHub allows no more)"}


async def test_failures_are_sorted(local, github):
    with pytest.raises(LoopbotError, match="No commits between") as refused:
        await propose(github, branch="empty")
    assert not isinstance(refused.value, Unavailable)
    with pytest.raises(Unavailable, match="write access") as hidden:
        await propose(github, "acme/hidden")
    local.fail("POST", "/pulls")
    with pytest.raises(Unavailable) as broken:
        await propose(github)
    assert (hidden.value.needs_operator, broken.value.needs_operator, local.pulls) == (True, False, [])


@pytest.mark.parametrize(
    ("fault", "wait"),
    [({"retry_after": 600}, 600), ({"status": 429}, 60), ({"status": 403, "message": "Secondary rate limit"}, 60)],
)
async def test_a_rate_limit_is_waited_out_in_silence(local, github, fault, wait):
    local.fail("GET", **fault)
    for _ in range(2):
        with pytest.raises(Unavailable) as caught:
            await propose(github)
        assert wait / 2 < caught.value.retry_after <= wait
        assert not caught.value.needs_operator
    assert len(local.calls) == 1


async def test_polling_uses_etags(local, github):
    pull = await propose(github)
    assert await get_pull(github, SLUG, 1) == await get_pull(github, SLUG, 1) == pull
    assert local.calls[-1].status == 304


async def test_checking_the_token(local, github):
    await github.check_token()
    local.fail("GET", "/user", status=403, message="Resource not accessible by integration")
    await github.check_token()
    local.token = "ghp_another"
    with pytest.raises(UsageError, match="GITHUB_TOKEN"):
        await github.check_token()


@pytest.mark.parametrize(
    ("url", "api", "slug"),
    [
        ("https://github.com/acme/shop.js.git", "https://api.github.com", "acme/shop.js"),
        ("https://user@GitHub.com/acme/shop/", "https://api.github.com/", SLUG),
        ("git@github.com:acme/shop.git", "https://api.github.com", SLUG),
        ("ssh://git@ssh.github.com:443/acme/shop", "https://api.github.com", SLUG),
        ("ssh://git@code.example:2222/acme/shop.git", "https://code.example/api/v3", SLUG),
        ("http://127.0.0.1:8001/acme/shop.git", "http://127.0.0.1:8001", SLUG),
        ("http://127.0.0.1:8002/acme/shop.git", "http://127.0.0.1:8001", None),
        ("https://github.com.example/acme/shop", "https://api.github.com", None),
        ("https://github.com/acme/shop/tree/main", "https://api.github.com", None),
        ("acme/shop", "https://api.github.com", None),
        ("/srv/github.com:acme/shop", "https://api.github.com", None),
    ],
)
def test_slugs(url, api, slug):
    assert slug_of(Repo(name="shop", url=url), api) == slug
    assert slug_of(Repo(name="shop", url=url, github="named/outright"), api) == "named/outright"


def test_git_hosts():
    assert git_hosts("https://api.github.com") == {"github.com"}
    assert git_hosts("https://code.example:8443/api/v3") == {"code.example:8443"}
