#!/bin/sh
# need.sh PROGRAM PACKAGE: install PACKAGE with the system's package manager, unless PROGRAM is there.
set -eu
command -v "$1" >/dev/null && exit 0

if command -v apt-get >/dev/null; then install="apt-get update -qq && apt-get install -y -qq $2"
elif command -v dnf >/dev/null; then install="dnf install -y $2"
elif command -v zypper >/dev/null; then install="zypper --non-interactive install $2"
elif command -v pacman >/dev/null; then install="pacman -S --noconfirm $2"
elif command -v apk >/dev/null; then install="apk add $2"
else
    echo "$1 is missing, and no known package manager is here. Install $2 and try again." >&2
    exit 1
fi

as_root=""
[ "$(id -u)" = 0 ] || as_root=sudo
echo "$1 is missing. Installing it with the system's package manager: $as_root $install"
$as_root sh -c "DEBIAN_FRONTEND=noninteractive; export DEBIAN_FRONTEND; $install" || {
    echo "That failed. Install $2 as root and try again." >&2
    exit 1
}
