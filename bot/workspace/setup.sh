# What surrounds a repository's setup command, in that command's own shell.

# make_venv PYTHON: ensurepip takes seconds, so a stand-in unpacks its wheels, and only when pip is first called.
make_venv() {
    "$1" -I -m venv --without-pip "$VIRTUAL_ENV" || return
    cat >"$(echo "$VIRTUAL_ENV"/lib/python*/site-packages)/pip.py" <<'END'
import os, sys
if __name__ != "__main__":
    raise ImportError("pip is not installed yet")
sys.path = [folder for folder in sys.path if folder not in ("", os.getcwd())]
import glob, importlib, runpy, sysconfig, zipfile
folders = sysconfig.get_config_var("WHEEL_PKG_DIR"), sysconfig.get_path("stdlib") + "/ensurepip/_bundled"
folders = [folder for folder in folders + ("/usr/share/python-wheels",) if folder and glob.glob(folder + "/pip-*.whl")]
if not folders:
    sys.exit("This Python comes without pip. On Debian and Ubuntu, install python3-venv.")
for wheel in glob.glob(folders[0] + "/*.whl"):
    zipfile.ZipFile(wheel).extractall(os.path.dirname(__file__))
os.remove(__file__)
importlib.invalidate_caches()
sys.dont_write_bytecode = False
runpy.run_module("pip", run_name="__main__", alter_sys=True)
END
    printf '#!/bin/sh\nexec "$VIRTUAL_ENV/bin/python" -m pip "$@"\n' | tee "$VIRTUAL_ENV"/bin/pip{,3} >/dev/null
    chmod +x "$VIRTUAL_ENV"/bin/pip{,3}
}

# For code that is no package, and so cannot be installed.
make_importable() {
    printf '%s\n' "$PWD" "$PWD/src" >>"$(echo "$VIRTUAL_ENV"/lib/python*/site-packages)/workspace.pth"
}
export -f make_importable

# finish_venv ROOT KEEP: an unused environment goes unless KEEP is "keep", so that it cannot hide a mounted one.
finish_venv() {
    local record source packages
    packages=$(echo "$VIRTUAL_ENV"/lib/python*/site-packages)
    # A project that was installed as a copy would hide every later change to its code.
    for record in "$packages"/*.dist-info/direct_url.json; do
        source=$(grep -so "file://$1[^\"]*" "$record") && ! grep -qE '"editable": ?true' "$record" || continue
        if grep -q '"dir_info"' "$record"; then
            echo "Installing the project again as editable, so that tests run the code in the tree."
            python -m pip install --force-reinstall --no-deps --editable "$source" || return
        elif ! git ls-files --error-unmatch -- "${source#file://}" >/dev/null 2>&1; then
            echo "Tests would run the copy of the code in ${source##*/}, and miss changes. Use pip install -e instead."
            return 1
        fi
    done
    if [ -e "$packages/pip.py" ]; then rm -f "$packages/pip.py" "$VIRTUAL_ENV"/bin/pip{,3}; fi
    if [ "$2" != keep ] && [ -z "$(ls -A "$packages")" ]; then rm -rf "${VIRTUAL_ENV:?}"/*; fi
}

# Turns installing into a no-op, so that what remains of a setup command is its build steps.
skip_installs() {
    pip() { :; }
    pip3() { :; }
    make_importable() { :; }
    python() { [ "${1-} ${2-}" = "-m pip" ] || command python "$@"; }
    python3() { [ "${1-} ${2-}" = "-m pip" ] || command python3 "$@"; }
    uv() { case ${1-} in sync | pip | export) ;; *) command uv "$@" ;; esac; }
    poetry() { case ${1-} in sync | install) ;; *) command poetry "$@" ;; esac; }
    npm() { node_tool npm "$@"; }
    pnpm() { node_tool pnpm "$@"; }
    yarn() { node_tool yarn "$@"; }
    export -f pip pip3 make_importable python python3 uv poetry npm pnpm yarn node_tool
}

# An install also runs the project's own `prepare` script, which is where many projects build.
node_tool() {
    case ${2-install} in
    ci | i | install | --frozen-lockfile | --immutable)
        [ -f package.json ] || return 0
        command npm run prepare --if-present \
            $(grep -q '"workspaces"' package.json && echo --workspaces --include-workspace-root)
        ;;
    *) command "$@" ;;
    esac
}
