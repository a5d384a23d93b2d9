# What surrounds a repository's setup command, in that command's own shell.

# make_venv PYTHON: pip takes seconds to install, so a stand-in does that when pip is first called.
make_venv() {
    "$1" -m venv --without-pip "$VIRTUAL_ENV" || return
    cat >"$(echo "$VIRTUAL_ENV"/lib/python*/site-packages)/pip.py" <<'END'
import os, subprocess, sys
if __name__ != "__main__":
    raise ImportError("pip is not installed yet")
for path in __file__, sys.prefix + "/bin/pip", sys.prefix + "/bin/pip3":
    os.remove(path)
if subprocess.call([sys.executable, "-m", "ensurepip", "--default-pip"], stdout=subprocess.DEVNULL):
    sys.exit("This Python cannot install pip. On Debian and Ubuntu, install python3-venv.")
os.execv(sys.executable, [sys.executable, "-m", "pip"] + sys.argv[1:])
END
    printf '#!/bin/sh\nexec "$VIRTUAL_ENV/bin/python" -m pip "$@"\n' | tee "$VIRTUAL_ENV"/bin/pip{,3} >/dev/null
    chmod +x "$VIRTUAL_ENV"/bin/pip{,3}
}

# finish_venv ROOT KEEP: an unused environment goes unless KEEP is "keep", so that it cannot hide a mounted one.
finish_venv() {
    local record packages
    packages=$(echo "$VIRTUAL_ENV"/lib/python*/site-packages)
    if [ -e "$packages/pip.py" ]; then rm -f "$packages/pip.py" "$VIRTUAL_ENV"/bin/pip{,3}; fi
    if [ "$2" != keep ] && [ -z "$(ls -A "$packages")" ]; then rm -rf "${VIRTUAL_ENV:?}"/*; fi

    # A project that was installed as a copy would hide every later change to its code.
    for record in $(grep -lsF "\"file://$1" "$packages"/*.dist-info/direct_url.json); do
        if grep -q '"dir_info"' "$record" && ! grep -qE '"editable": ?true' "$record"; then
            echo "Installing the project again as editable, so that tests run the code in the tree."
            { python -m pip --version || python -m ensurepip; } >/dev/null 2>&1
            python -m pip install --force-reinstall --no-deps --editable "$(grep -o 'file://[^"]*' "$record")" || return
        fi
    done
}

# Turns installing into a no-op, so that what remains of a setup command is its build steps.
skip_installs() {
    pip() { :; }
    pip3() { :; }
    python() { [ "$1 ${2-}" = "-m pip" ] || command python "$@"; }
    python3() { [ "$1 ${2-}" = "-m pip" ] || command python3 "$@"; }
    local tool
    for tool in npm pnpm yarn uv poetry; do
        eval "$tool() { case \${1-install} in ci | i | install | sync | pip | --frozen-lockfile) ;;
                                              *) command $tool \"\$@\" ;; esac; }"
    done
    export -f pip pip3 python python3 npm pnpm yarn uv poetry
}
