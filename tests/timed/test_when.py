import random
import subprocess
import sys
from datetime import UTC, datetime
from itertools import islice
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner
from croniter import croniter

from bot.errors import UsageError
from bot.schedule import describe, parse_when, upcoming
from handlers.cli import loopbot

NEW_YORK = "America/New_York"
WEDNESDAY = "2027-01-06T10:00"


def when(text, after=WEDNESDAY, zone=NEW_YORK, count=3):
    arguments = ["when", text, "--tz", zone, "--after", after, "--count", str(count)]
    return CliRunner().invoke(loopbot, arguments, catch_exceptions=False).stdout.splitlines()


@pytest.mark.parametrize(
    ("text", "times"),
    [
        ("weekdays at 9", "01-07T09:00 01-08T09:00 01-11T09:00"),
        ("Every Monday 9:30am", "01-11T09:30 01-18T09:30 01-25T09:30"),
        ("daily at 18:00", "01-06T18:00 01-07T18:00 01-08T18:00"),
        ("at 12am on weekends", "01-09T00:00 01-10T00:00 01-16T00:00"),
        ("fri-mon at noon", "01-08T12:00 01-09T12:00 01-10T12:00"),
        ("tuesdays and thursdays at 9 and 5pm", "01-07T09:00 01-07T17:00 01-12T09:00"),
        ("every evening at 6", "01-06T18:00 01-07T18:00 01-08T18:00"),
        ("last day of every month at 6pm", "01-31T18:00 02-28T18:00"),
        ("every 2 hours", "01-06T12:00 01-06T14:00 01-06T16:00"),
        ("every two hours", "01-06T12:00 01-06T14:00"),
        ("every 1 hour and 30 minutes", "01-06T11:30 01-06T13:00"),
        ("every business day @ 9am", "01-07T09:00 01-08T09:00 01-11T09:00"),
        ("daily at 9am on weekdays", "01-07T09:00 01-08T09:00 01-11T09:00"),
        ("mon wed fri at 9h30", "01-08T09:30 01-11T09:30 01-13T09:30"),
        ("nightly at 11", "01-06T23:00 01-07T23:00"),
        ("once a day at 12 midnight", "01-07T00:00 01-08T00:00"),
        ("first monday of the month at 9", "02-01T09:00 03-01T09:00"),
        ("last friday of every month at 5pm", "01-29T17:00 02-26T17:00"),
        ("monthly on the 1st and 15th at 9", "01-15T09:00 02-01T09:00 02-15T09:00"),
        ("10 minutes from now", "01-06T10:10"),
        ("in half an hour", "01-06T10:30"),
        ("this evening at 6", "01-06T18:00"),
        ("Fri, Jan 15 at 9am", "01-15T09:00"),
        ("15m", "01-06T10:15 01-06T10:30 01-06T10:45"),
        ("@daily", "01-07T00:00 01-08T00:00 01-09T00:00"),
        ("0 9 * * 0", "01-10T09:00 01-17T09:00 01-24T09:00"),
        ("0 9 * * 7", "01-10T09:00 01-17T09:00 01-24T09:00"),
        ("0 9 * * sat-sun", "01-09T09:00 01-10T09:00 01-16T09:00"),
        ("0 9 13 * fri", "01-08T09:00 01-13T09:00 01-15T09:00"),
        ("0 9 */10 * fri", "01-08T09:00 01-11T09:00 01-15T09:00"),
        ("tomorrow 15:00", "01-07T15:00"),
        ("in 90 minutes", "01-06T11:30"),
        ("wednesday 9am", "01-13T09:00"),
        ("3 February at 8", "02-03T08:00"),
        ("2027-02-03 08:15", "02-03T08:15"),
    ],
)
def test_times(text, times):
    assert when(text, count=max(len(times.split()), 2)) == [f"2027-{time}:00-05:00" for time in times.split()]


def test_a_zone_in_the_text_wins_and_after_may_have_an_offset():
    for zone in ("Europe/Berlin", "in europe/berlin", "Berlin time", "CET", "UTC +1", "+01:00"):
        assert when(f"daily at 9 {zone}", count=1) == ["2027-01-07T09:00:00+01:00"]
    assert when("CRON_TZ=Asia/Kolkata 0 9 * * *", count=1) == ["2027-01-07T09:00:00+05:30"]
    assert when("tomorrow 15:00", after="2027-01-07T03:00Z") == ["2027-01-07T15:00:00-05:00"]


def test_clock_changes():
    assert when("30 2 * * *", "2027-03-13T12:00", count=2) == ["2027-03-14T03:00:00-04:00", "2027-03-15T02:30:00-04:00"]
    assert when("0,30 2,3 * * *", "2027-03-13T12:00")[:2] == ["2027-03-14T03:00:00-04:00", "2027-03-14T03:30:00-04:00"]
    assert when("30 1 * * *", "2027-11-06T12:00", count=2) == ["2027-11-07T01:30:00-04:00", "2027-11-08T01:30:00-05:00"]
    assert when("30 1 * * *", "2027-11-07T01:10-05:00", count=1) == ["2027-11-08T01:30:00-05:00"]
    both = ["01:30:00-04:00", "01:00:00-05:00", "01:30:00-05:00", "02:00:00-05:00"]
    assert when("*/30 * * * *", "2027-11-07T01:10", count=4) == [f"2027-11-07T{time}" for time in both]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 9 30 2 *", "never fires"),
        ("30 February at 9", "no such date"),
        ("30 february", "no such date"),
        ("0m", "between a minute and a year"),
        ("today 9am", "in the past"),
        ("2020-01-01 09:00", "in the past"),
        ("daily at 9 Mars/Olympus", "no time zone Mars/Olympus"),
        ("daily at 9 Europe/Berln", "Did you mean Europe/Berlin"),
        ("daily at 9 IST", "more than one time zone"),
        ("0001-01-01 9am", "too far"),
        ("at 9", "once or every day"),
        ("03/04 at 9", "either number"),
        ("next friday at 9", "this week or the next"),
        ("every other tuesday", "does not say clearly"),
        ("every 2 days at 9", "more than one way"),
        ("daily at 9 except sundays", "cannot make"),
        ("daily at 25:00", "no such time"),
        ("thursday jan 15 at 9", "weekday and the date disagree"),
        ("every monday", "what time"),
        ("61 * * * *", "Bad minute"),
        ("0 9 * *", "five fields"),
        ("0 0 9 * * *", "five fields"),
        ("@reboot", "no @reboot"),
        ("", "does not say clearly"),
    ],
)
def test_bad_input_gets_its_cause_and_an_example(text, cause):
    with pytest.raises(UsageError, match=f"{cause}.*For example"):
        when(text)


def test_the_command_exits_with_2_and_loads_no_sdk():
    command = [sys.executable, "-X", "importtime", "-c", "from handlers.cli import main; main()", "when", "0m"]
    done = subprocess.run([*command, "--tz", "UTC"], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert "For example" in done.stderr
    assert not [name for name in ("anthropic", "slack_sdk", "sqlalchemy", "Traceback") if name in done.stderr]


def generated_field(dice, low, high):
    first = dice.randint(low, high - 1)
    last = dice.randint(first + 1, high)
    step = dice.randint(2, 5)
    forms = ["*", "*", f"{first}", f"{first},{last}", f"{first}-{last}", f"*/{step}", f"{first}-{last}/{step}"]
    return dice.choice(forms)


def test_generated_expressions_agree_with_croniter():
    """In zones without clock changes, where cron libraries have nothing to differ about."""
    dice = random.Random(1)
    for _ in range(1000):
        ranges = ((0, 59), (0, 23), (1, 28), (1, 12), (1, 6) if dice.random() < 0.5 else (0, 5))
        cron = " ".join(generated_field(dice, low, high) for low, high in ranges)
        zone = dice.choice(["UTC", "Asia/Kolkata"])
        start = datetime(2027, 1, 1, tzinfo=UTC).timestamp() + dice.randrange(4 * 365 * 86_400)
        theirs, schedule = croniter(cron, datetime.fromtimestamp(start, ZoneInfo(zone))), parse_when(cron, zone, start)
        assert list(islice(upcoming(schedule, start), 5)) == [theirs.get_next(float) for _ in range(5)], cron
        assert zone in describe(schedule)
