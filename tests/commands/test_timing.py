import pytest

from bot.commands.routing import STOP
from bot.commands.timing import loop_timing, schedule_timing
from bot.commands.verbs import is_command
from bot.errors import UsageError

NOW = 1_799_247_600


@pytest.mark.parametrize(
    ("typed", "cron", "text"),
    [
        ("0 9 * * 1-5 list 3 TODOs", "0 9 * * 1-5", "list 3 TODOs"),
        ("0 9 * * * 3 things to read", "0 9 * * *", "3 things to read"),
        ("`*/5 * * * *` look", "*/5 * * * *", "look"),
        ("“0 9 * * 1” look at “this”", "0 9 * * 1", "look at “this”"),
        ("0 9   1-5 look", "0 9 * * 1-5", "look"),
        ("/5     look", "*/5 * * * *", "look"),
        ("@daily look", "0 0 * * *", "look"),
        ("weekdays at 9 daily report", "0 9 * * 1-5", "daily report"),
        ("weekdays at 9: src/app needs a look", "0 9 * * 1-5", "src/app needs a look"),
        ("every monday 9:30am summarise\nthe week", "30 9 * * 1", "summarise\nthe week"),
        ('"daily at 9" monday notes', "0 9 * * *", "monday notes"),
        ("daily at 9 amend the notes", "0 9 * * *", "amend the notes"),
        ("daily at 9 - post it", "0 9 * * *", "post it"),
        ("daily at 9 .env needs a look", "0 9 * * *", ".env needs a look"),
        ("daily at 9 :tada: for merges", "0 9 * * *", ":tada: for merges"),
        ("daily at 9: Berlin weather", "0 9 * * *", "Berlin weather"),
        ("`0 9 * * *`: Berlin weather", "0 9 * * *", "Berlin weather"),
        ("daily at 9 wake the team", "0 9 * * *", "wake the team"),
        ("daily at 9 next week's releases", "0 9 * * *", "next week's releases"),
        ("daily at 9 night builds", "0 9 * * *", "night builds"),
    ],
)
def test_when_is_told_from_text(typed, cron, text):
    schedule, rest = schedule_timing(typed, "Europe/Berlin", NOW)
    assert (schedule.cron, schedule.zone, rest) == (cron, "Europe/Berlin", text)


def test_a_zone_may_follow_and_lost_asterisks_are_not_guessed():
    for typed in ("`0 9 * * *` Asia/Tokyo look", "daily at 9 in Asia/Tokyo look", "0 9 * * * Tokyo time look"):
        schedule, rest = schedule_timing(typed, "UTC", NOW)
        assert (schedule.zone, rest) == ("Asia/Tokyo", "look")
    for words, zone in {
        "pacific": "America/Los_Angeles",
        "Central Standard Time": "America/Chicago",
        "UK time": "Europe/London",
        "SGT": "Asia/Singapore",
        "Europe/Berlin.": "Europe/Berlin",
    }.items():
        schedule, rest = schedule_timing(f"daily at 9am {words} look", "UTC", NOW)
        assert (schedule.zone, rest) == (zone, "look")
    with pytest.raises(UsageError, match="backticks"):
        schedule_timing("0 9 1-5 look at it", "UTC", NOW)


@pytest.mark.parametrize(
    "typed",
    [
        "daily at 9am London look",
        "daily at 9am Spain time look",
        "daily at 9, 3 things to read",
        "daily at 9 weekdays only look",
        "daily at 9 until friday look",
        "daily at 9 for 2 weeks look",
        "every monday at 9 and friday at 17:00 look",
        "monday at 9 every week look",
        "in 2 days at 9 look",
        "every 15 minutes during business hours look",
        "every 30 minutes 9-17 look",
    ],
)
def test_what_may_be_more_of_the_schedule_is_not_taken_for_text(typed):
    with pytest.raises(UsageError, match="put a colon before it"):
        schedule_timing(typed, "UTC", NOW)


@pytest.mark.parametrize(
    ("typed", "every", "text"),
    [
        ("15m look", 900, "look"),
        ("1h30m look", 5400, "look"),
        ("every 2 hours, look", 7200, "look"),
        ("look every 2 hours", 7200, "look"),
        ("look every day.", 86_400, "look"),
        ("5m count what fails every 2 hours", 300, "count what fails every 2 hours"),
        ("look at every test", None, "look at every test"),
        ("5m", 300, ""),
        ("*5m* - look", 300, "look"),
        ("look every five minutes, please", 300, "look"),
        ("look once an hour", 3600, "look"),
        ("look daily", 86_400, "look"),
        ("look every 5 min and tell me", 300, "look every 5 min and tell me"),
        ("look at every minute detail of the daily", None, "look at every minute detail of the daily"),
        ("look for `every 5 min` in logs", None, "look for `every 5 min` in logs"),
    ],
)
def test_an_interval_is_told_from_text(typed, every, text):
    schedule, rest = loop_timing(typed, "UTC")
    assert (None if schedule.paced else schedule.every, rest) == (every, text)


@pytest.mark.parametrize(
    "typed",
    [
        *("0m look", "-5m look", "30s look", "5 look", "2w look", "look every 5", "look twice a day"),
        *("daily at 9 look", "mondays at 9 look", "look every day at 9", "look every morning"),
        *("help", "cancel", "pause L3", "stop checking CI"),
        *("15m on weekdays look", "15m for 2 hours look", "look every 5m, or every 10m if quiet"),
    ],
)
def test_a_mistake_starts_no_loop(typed):
    with pytest.raises(UsageError):
        loop_timing(typed, "UTC")


def test_only_a_bare_stop_ends_a_run():
    stops = ["Stop!", "no, stop that :pray:", "cancel Loopbot", "please stop the run"]
    steering = ["stop using tabs", "don't stop", "stop the runner too", "stop" + " :it:" * 60 + " later"]
    assert list(filter(STOP.fullmatch, stops + steering)) == stops


def test_after_a_mention_only_a_time_makes_it_a_command():
    commands = ["loop", "loop stop L1", "loop 5m look", "loop look every 2 hours", "/loop look", "stop all"]
    commands += ["schedule weekdays at 9 look", "schedule `0 9 * * *` look", "loop look --until it is done"]
    requests = ["loop over the files and tell me which is longest", "schedule a meeting", "schedule today's meeting"]
    requests += ["loop through logs written every 2 hours", "stop all the retries in the client"]
    requests += ["loop over the tests with --verbose"]
    assert [text for text in commands + requests if is_command(text)] == commands
