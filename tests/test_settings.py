""".env and loopbot.toml, as people really save them."""

import pytest

from bot.config import load_config
from bot.errors import UsageError
from bot.secrets import secrets_of
from bot.settings import Settings, load_settings

ENV = "SLACK_BOT_TOKEN=xoxb-1\nLOOPBOT_HOME=/srv/café\nSLACK_API_URL=http://127.0.0.1:1/api/\n"
TOML = '[caps]\nrun_usd = 1.5\n\n[repos.café]\nurl = "/srv/café"\ntest = "pytest"\n'


def saved(tmp_path, data):
    path = tmp_path / "file"
    path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return path


@pytest.mark.parametrize(
    "text",
    [
        ENV,
        "\ufeff" + ENV.replace("\n", "\r\n"),
        "# mine\nexport SLACK_BOT_TOKEN = \"xoxb-1\" \nLOOPBOT_HOME='/srv/café'\n\n"
        "SLACK_API_URL=http://127.0.0.1:1/api # local\nGITHUB_API_URL=",
    ],
)
def test_env_files(tmp_path, text):
    settings = load_settings(saved(tmp_path, text))
    assert (settings.slack_bot_token, str(settings.home)) == ("xoxb-1", "/srv/café")
    assert (settings.slack_api_url, settings.github_api_url) == ("http://127.0.0.1:1/api/", "https://api.github.com")
    assert "xoxb" not in repr(settings)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (ENV.encode("utf-16"), "UTF-8"),
        ("SLACK_BOT_TOKEN=“xoxb-secret”", "SLACK_BOT_TOKEN"),
        ("SLACK_API_URL=slack.com", "https://"),
        ("GITHUB_API_URL=https://", "GITHUB_API_URL.*not a web address"),
        ("SLACK_API_URL=http://[secret", "SLACK_API_URL"),
        ('SLACK_BOT_TOKEN="xoxb-secret\\nlines"', "SLACK_BOT_TOKEN.*no token has"),
    ],
)
def test_a_bad_env_file_is_explained_without_its_secrets(tmp_path, data, cause):
    with pytest.raises(UsageError, match=cause) as error:
        load_settings(saved(tmp_path, data))
    assert not any(value in str(error.value) for value in ("secret", "xoxb", "slack.com"))


@pytest.mark.parametrize("text", [TOML, "\ufeff" + TOML.replace("\n", " \r\n")])
def test_toml_files(tmp_path, text):
    config = load_config(saved(tmp_path, text.replace("repos.café", 'repos."café"')))
    assert (config.caps.run_usd, config.repo("CAFÉ").test[0].command) == (1.5, "pytest")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("[caps\n", "line 1"),
        ("[caps]\nrun_uds = 1", "caps.run_uds: no such setting"),
        ("[caps]\nrun_usd = -1", "caps.run_usd"),
        ("[repos.shop]\nbranch = 'main'", "repos.shop.url"),
        ("repos = 3", "repos"),
        (TOML.encode("cp1252"), "UTF-8"),
    ],
)
def test_a_broken_toml_file_is_explained(tmp_path, data, cause):
    with pytest.raises(UsageError, match=cause):
        load_config(saved(tmp_path, data))


def test_a_password_in_a_clone_address_is_a_secret(tmp_path):
    config = load_config(saved(tmp_path, '[repos.a]\nurl = "https://me:a-long-password@example.test/a.git"'))
    assert "a-long-password" in secrets_of(Settings(), config)
    config = load_config(saved(tmp_path, '[repos.a]\nurl = "https://an-organisation@example.test/a.git"'))
    assert not any(secrets_of(Settings(), config))


def test_a_looked_up_name_that_a_repository_has_too_is_no_secret(tmp_path):
    repo = '[repos.a]\nurl = "https://me:a-long-password@example.test/an-organisation/a.git"\n'
    config = load_config(saved(tmp_path, repo + '[sources.errors]\ncommand = "true"\nenv = ["ORG", "TOKEN"]'))
    settings = Settings.model_validate({"VARIABLES": {"ORG": "an-organisation", "TOKEN": "a-token-of-the-source"}})
    assert set(filter(None, secrets_of(settings, config))) == {"a-long-password", "a-token-of-the-source"}
