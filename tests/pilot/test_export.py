import json
import tracemalloc
import zipfile

import pytest

from bot.errors import UsageError
from bot.slack.export import open_export
from bot.triage.sampling import Sample
from tests.pilot.exports import said, write

DAY = "bugs/2023-11-15.json"


def texts(path, channel="bugs"):
    with open_export(path) as export:
        return [message.text for message in export.messages(channel)]


@pytest.mark.parametrize("name", ["export", "export.zip"])
@pytest.mark.parametrize("wrapper", ["", "Shop Slack export Nov 2023/"])
def test_an_export_is_read_however_it_was_packed(tmp_path, name, wrapper):
    windows = json.dumps([said("größer")], indent=2, ensure_ascii=False).replace("\n", "\r\n")
    files = {
        "channels.json": [{"id": "C1", "name": "quiet"}],
        "groups.json": [{"id": "G1", "name": "bugs"}],
        "bugs/2023-11-17.json": windows.encode("utf-16"),
        "bugs/2023-11-16.json": windows.encode("utf-8-sig"),
        DAY: [said("joined", subtype="channel_join"), said("first")],
        "bugs/._2023-11-15.json": b"\0\5",
        "bugs/canvas_in_the_conversation.json": {},
        "不具合/2023-11-15.json": [said("落ちる")],
    }
    path = write(tmp_path / name, {wrapper + file: data for file, data in files.items()} | {f"__MACOSX/{DAY}": b"\0"})
    for channel in ("bugs", "#Bugs", "G1"):
        assert texts(path, channel) == ["first", "größer", "größer"]
    assert texts(path, "不具合") == ["落ちる"]
    assert texts(path, "quiet") == []
    with pytest.raises(UsageError, match=r"no channel bgus.*are: bugs"):
        texts(path, "bgus")


@pytest.mark.parametrize("data", [b"", b'[{"text": "cut', b'{"ok": false}', b"[1]", b'[{"text": "\xff"}]', b"[] []"])
def test_a_broken_day_is_named(tmp_path, data):
    with pytest.raises(UsageError, match=f"{DAY} cannot be read"):
        texts(write(tmp_path / "export.zip", {DAY: data}))


def test_an_item_that_would_fill_the_memory_is_refused(tmp_path):
    for data, cause in ((b'[{"text": "' + b"a" * 6_000_000, "over 5 MB"), (b'[{"a":' + b"[" * 200_000, "100 deep")):
        with pytest.raises(UsageError, match=f"{DAY} cannot be read: .* {cause}"):
            texts(write(tmp_path / "export.zip", {DAY: data}))


def test_what_is_not_one_export_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no Slack export"):
        texts(write(tmp_path / "notes", {"notes.txt": b"hello"}))
    with pytest.raises(UsageError, match="cannot be read as a ZIP"):
        texts(tmp_path / "notes/notes.txt")
    with pytest.raises(UsageError, match="one export at a time"):
        texts(write(tmp_path / "two", {f"a/{DAY}": [], f"b/{DAY}": []}))


def test_over_two_gigabytes_is_refused_unread(tmp_path):
    with (write(tmp_path / "export", {DAY: b"broken"}) / "video.mp4").open("wb") as sparse:
        sparse.truncate(2**31)
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr(DAY, b"broken")
        archive.getinfo(DAY).file_size = 2**31 + 1
    for name in ("export", "export.zip"):
        with pytest.raises(UsageError, match="over 2 GB"):
            texts(tmp_path / name)


def test_a_large_day_is_sampled_evenly_and_repeatably_without_being_held(tmp_path):
    path = write(tmp_path / "export.zip", {DAY: [said(str(n), n, padding="x" * 5000) for n in range(2000)]})
    first, second = Sample(100), Sample(100)
    tracemalloc.start()
    with open_export(path) as export:
        for message in export.messages("bugs"):
            first.offer(message)
            second.offer(message)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000  # the day is 10 MB
    assert first.chosen == second.chosen
    assert (first.messages, len({message.ts for message in first.chosen})) == (2000, 100)
    assert 35 < sum(int(message.text) < 1000 for message in first.chosen) < 65
