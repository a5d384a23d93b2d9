import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.repos import ROOT, git


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}", cwd=ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_and_its_demo_runs_outside_the_checkout(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        assert set(git(ROOT, "ls-files", "bot", "handlers", "skills").splitlines()) <= set(archive.namelist())
        assert archive.read("handlers/setup/manifest.yml") == (ROOT / "manifest.yml").read_bytes()
        archive.extractall(tmp_path / "installed")
    program = "import bot, handlers.cli; assert 'installed' in bot.__file__; handlers.cli.main()"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed"), "LC_ALL": "C", "PYTHONUTF8": "0"}
    shown = run(sys.executable, "-c", program, "demo", cwd=tmp_path, env=environment).stdout
    for words in ("SCRIPTED", "Fixed, with proof", "lack of progress", "The proof held"):
        assert words in shown


@pytest.mark.opt_in
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_demo_runs_after_a_real_install(wheel, tmp_path, installer, source):
    """INSTALL_PYTHON picks another Python."""
    python, package = (
        os.environ.get("INSTALL_PYTHON", sys.executable),
        wheel if source == "wheel" else f"git+file://{ROOT}",
    )
    tmp_path /= "open"  # pytest's own folder is closed to the sandbox's user
    run(python, "-m", "venv", tmp_path)
    run(tmp_path / "bin/pip", "install", "--quiet", package if installer == "pip" else "uv")
    if installer == "uv":
        places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
        run(tmp_path / "bin/uv", "tool", "install", "--python", python, package, env=os.environ | places)
    assert "The proof held" in run(tmp_path / "bin/loopbot", "demo", cwd=tmp_path).stdout


def test_systemd_accepts_the_unit(tmp_path):
    unit = (ROOT / "deploy/loopbot.service").read_text().replace("/opt/loopbot", sys.prefix)
    (tmp_path / "loopbot.service").write_text(unit)
    assert run(shutil.which("systemd-analyze"), "verify", tmp_path / "loopbot.service").stderr == ""
