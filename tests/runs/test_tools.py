from bot.playground.model import bash, by_step, create_file, replace_in_file, say, together, tool
from tests.repos import commit, git


def editor(command, path, **arguments):
    return tool("str_replace_based_edit_tool", {"command": command, "path": path, **arguments})


async def results_of(shop, *calls):
    shop.cast.agent = by_step(together(*calls), say("BLOCKED: that is all."))
    run = await shop.goal()
    return run, shop.asked("agent")[1].messages[-1]["content"]


async def test_the_editor_views_and_changes_files_and_keeps_their_bytes(shop):
    (shop.repo / "old.txt").write_bytes(b"caf\xe9\r\none\r\ntwo\r\n")
    git(shop.repo, "add", ".")
    commit(shop.repo, {})
    run, results = await results_of(
        shop,
        replace_in_file("/workspace/old.txt", "one\ntwo", "1\n2"),
        editor("insert", "old.txt", insert_line=1, insert_text="zero"),
        editor("view", "old.txt", view_range=[2, 3]),
        create_file("deep/new.txt", "x\n"),
        editor("view", "."),
    )
    assert results[2]["content"] == "2\tzero\n3\t1"
    assert "deep/" in results[4]["content"]
    (shop.folder / "run.patch").write_bytes(run.patch)
    git(shop.repo, "apply", str(shop.folder / "run.patch"))
    assert (shop.repo / "old.txt").read_bytes() == b"caf\xe9\r\nzero\r\n1\r\n2\r\n"


async def test_mistakes_come_back_as_errors_that_say_what_to_do(shop):
    run, results = await results_of(
        shop,
        replace_in_file("app.py", "I", "x"),
        replace_in_file("app.py", "absent", "x"),
        editor("view", "app.py", view_range=[9, 10]),
        editor("view", "nowhere.py"),
        editor("undo_edit", "app.py"),
        bash("exit 3"),
    )
    assert all(result["is_error"] for result in results)
    causes = ("2 times", "0 times", "1 lines", "nowhere.py", "command", "exit status 3")
    for result, words in zip(results, causes, strict=True):
        assert words in result["content"]
    assert run.patch is None


async def test_long_output_is_cut_before_it_is_sent_and_pictures_are_seen(shop):
    draw = "python -c \"from PIL import Image; Image.new('RGB', (3000, 90)).save('/tmp/wide.png')\""
    _, results = await results_of(shop, bash("seq 100000"), bash(draw), editor("view", "/tmp/wide.png"))
    assert len(results[0]["content"]) < 17_000
    assert results[0]["content"].startswith("1\n2\n")
    assert results[0]["content"].endswith("100000")
    assert results[2]["content"][1]["type"] == "image"


async def test_a_patch_past_the_limit_is_refused_with_the_reason(shop):
    shop.cast.agent = by_step(
        bash("head -c 3000000 /dev/urandom > big; echo 'LIMIT = 777' > app.py"),
        say("Done."),
        bash("rm big"),
        say("Done."),
    )
    run = await shop.goal()
    assert "1 MB" in shop.asked("agent")[2].last_text
    assert (run.ending, run.rounds) == ("done", 2)
