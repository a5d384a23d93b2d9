import asyncio
import time

import pytest

from bot import limits
from bot.workspace import host
from tests.workspace.rig import output, running, unique_sleep, until


async def test_the_shell_keeps_its_state_through_mistakes(rig):
    mistakes = ['echo "open', "echo $(", "if", "cat <<END\nx", "break", "return", "set -eu", "exec >/dev/null 2>&1"]
    mistakes += ["echo $((1 / 0))", "echo ${a b}", "continue", "echo `", "[[ a", "declare -r r; r=1"]
    mistakes += ["exec </dev/zero", "cat", "printf() { :; }; read() { :; }; eval() { :; }", "IFS=x PATH=/none", "\0"]
    async with rig.checkout() as checkout:
        await checkout.run("cd docs; declare kept=yes")
        for mistake in mistakes:
            assert (await checkout.run(mistake)).problem is None, mistake
            result = await checkout.run('echo "$kept $PWD"; echo complaint >&2; false')
            assert (result.output, result.exit_code) == ("yes /workspace/docs\ncomplaint\n", 1), mistake


async def test_output_is_exact_and_always_text(rig):
    async with rig.checkout() as checkout:
        assert (await checkout.run(r"printf 'é\0\377end'")).output == "é\ufffd\ufffdend"
        assert await output(checkout, f"echo {'x' * 300_000} | wc -c") == "300001"
        assert await checkout.run("missing") == await checkout.run("missing")
        await checkout.run("set -x")
        assert (await checkout.run("echo traced")).output.splitlines()[1:] == ["traced"]


@pytest.mark.parametrize("unsandboxed", [False, True])
async def test_ending_the_shell_costs_only_the_shell(rig, unsandboxed):
    rig.configure(unsandboxed=unsandboxed)
    endings = {"exit 3": 3, "set -e; false; echo on": 1, "exec true": 0, "kill -9 $$": 137, "kill -9 0": 137}
    async with rig.checkout() as checkout:
        await checkout.run(f"echo one >file; echo two >{checkout.scratch}/file")
        for command, status in endings.items():
            result = await checkout.run(command)
            assert (result.output, result.exit_code) == ("", status)
            assert "the shell" in result.problem
            assert await output(checkout, f"cat file {checkout.scratch}/file") == "one\ntwo"


@pytest.mark.parametrize("unsandboxed", [False, True])
async def test_a_timeout_kills_even_detached_processes_but_not_services(rig, unsandboxed):
    rig.configure(unsandboxed=unsandboxed)
    service, detached = unique_sleep(), unique_sleep()
    async with rig.checkout(services=[f"{service} &"]) as checkout:
        await checkout.run(f"(trap '' TERM HUP; env -i setsid {detached} &)")
        await until(lambda: running(detached) and running(service))
        result = await checkout.run("sleep 600", timeout=0.1)
        assert "timed out after 0.1 s" in result.problem
        assert (running(detached), running(service)) == (0, 1)
        assert await output(checkout, "cat app.py") == "VALUE = 1"
    assert running(service) == 0
    assert rig.leftovers() == []


async def test_a_flood_is_cut_off(rig):
    async with rig.checkout() as checkout:
        result = await checkout.run("yes")
        assert "flooded" in result.problem
        assert len(result.output) == limits.OUTPUT
        assert await output(checkout, "echo quiet") == "quiet"


async def test_endless_forking_is_stopped_and_starves_no_other_sandbox(rig):
    rig.configure(processes=24)
    child = unique_sleep()
    async with rig.checkout() as first, rig.checkout() as second:
        await output(second, f"for n in $(seq 14); do {child} & done")
        await output(first, f"for n in $(seq 14); do {child} & done")
        result = await first.run(f"while true; do {child} & done")
        assert "forked without end" in result.problem
        assert running(child) == 14
        # On a busy machine the bomb may not have grown yet when its command returns.
        result = await first.run("f() { f | f & }; f")
        assert "forked without end" in (result.problem or (await first.run("sleep 20")).problem)
        assert await output(first, "echo $(echo alive)") == await output(second, "echo $(echo alive)") == "alive"
    assert running(child) == 0


async def test_cancelling_a_command_kills_it_and_keeps_the_checkout(rig):
    sleep = unique_sleep()
    async with rig.checkout() as checkout:
        task = asyncio.create_task(checkout.run(f"echo kept >file; {sleep}"))
        await until(lambda: running(sleep))
        task.cancel()
        await asyncio.wait([task])
        assert running(sleep) == 0
        assert await output(checkout, "cat file") == "kept"


async def test_cancelling_again_and_again_still_cleans_up(rig):
    sleep = unique_sleep()

    async def work():
        async with rig.checkout() as checkout:
            await checkout.run(f"mkdir -p shut/in; chmod 0 shut; {sleep}")

    task = asyncio.create_task(work())
    await until(lambda: running(sleep))
    while task.cancel():
        await asyncio.sleep(0.001)
    assert (running(sleep), rig.leftovers()) == (0, [])


async def test_a_program_that_is_cancelled_while_it_starts_leaves_nothing_behind():
    child = unique_sleep()
    for turns in range(1, 10):
        task = asyncio.create_task(host.execute("sh", "-c", f"{child} & wait"))
        for _ in range(turns):
            await asyncio.sleep(0)
        time.sleep(0.02)  # its child is there before the event loop goes on
        task.cancel()
        assert (await asyncio.wait([task], timeout=20))[0]
        assert running(child) == 0
