import stat
import tomllib
from urllib.parse import parse_qs, urlsplit

import yaml
from dotenv import dotenv_values

from tests.repos import ROOT

TOKENS = ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN", "ANTHROPIC_API_KEY", "GITHUB_TOKEN")
UNSET = dict.fromkeys(TOKENS)


async def test_init_checks_each_answer_and_doctor_accepts_what_it_wrote(world):
    url, group = world.config["repos"]["shop"]["url"], world.slack.add_group([world.member])
    world.config = None
    (world.folder / "loopbot.toml").write_text(f'# ours\n[repos.shop]\nurl = "{url}"\nsetup = "true"\ntest = "true"\n')
    bot, app, key, github = (world.variables[name] for name in TOKENS)
    answers = [
        "xoxb-wrong",
        f' "{bot}" ',
        "xapp-wrong",
        app,
        "wrong",
        key,
        github,
        url + "x",
        url,
        "nobody",
        group,
        world.admin,
    ]
    done = await world.cli("init", typed="\n".join(answers) + "\n", **UNSET)

    assert done.status == 0, done.out
    assert done.out.count("ok:") == 7
    link = next(line for line in done.out.splitlines() if line.startswith("https://"))
    assert yaml.safe_load(parse_qs(urlsplit(link).query)["manifest_json"][0]) == yaml.safe_load(
        (ROOT / "manifest.yml").read_text()
    )
    assert dotenv_values(world.folder / ".env") == dict(zip(TOKENS, (bot, app, key, github), strict=True))
    assert stat.S_IMODE((world.folder / ".env").stat().st_mode) == 0o600
    written = (world.folder / "loopbot.toml").read_text()
    assert written.startswith("# ours")
    assert tomllib.loads(written)["repos"]["shop"] == {"url": url, "setup": "true", "test": "true"}
    assert tomllib.loads(written)["access"] == {"group": group, "operator": world.admin}

    healthy = await world.cli("doctor", **UNSET)
    assert (healthy.status, "FAIL" in healthy.out) == (0, False), healthy.out
    assert not world.model.billed
    assert list(world.github.branches("example/shop")) == ["main"]

    again = await world.cli("init", typed="\n" * 4 + f"{world.sample}\nlocal\n-\n\n", **UNSET)
    saved = tomllib.loads((world.folder / "loopbot.toml").read_text())
    assert {name: repo["url"] for name, repo in saved["repos"].items()} == {"shop": url, "local": str(world.sample)}
    assert (again.status, saved["access"]) == (0, {"operator": world.admin})
    assert stat.S_IMODE((world.folder / "loopbot.toml").stat().st_mode) == 0o600


async def test_an_expired_github_token_does_not_keep_a_bot_with_loops_down(world):
    await world.start()
    await world.watch()
    world.variables["GITHUB_TOKEN"] = "expired"
    await world.start()
    await world.posted(world.slack.dm(world.member), "GITHUB_TOKEN")


async def test_doctor_names_each_fault_with_its_fix(world):
    await world.start()
    await world.watch()
    await world.stop()
    world.slack.channels[world.channel].bot_is_member = False
    world.config["repos"]["shop"]["setup"] = "echo no compiler; false"
    world.config["models"] = {"strong": "claude-unpriced"}
    done = await world.cli("doctor", SLACK_APP_TOKEN="xapp-wrong")
    assert (done.status, done.out.count("FAIL")) == (1, 4)
    for fix in ("connections:write", "/invite @loopbot", '[prices."claude-unpriced"]', "no compiler"):
        assert fix in done.out

    world.slack.scopes.remove("reactions:write")
    assert "lacks reactions:write" in (await world.cli("doctor")).out
