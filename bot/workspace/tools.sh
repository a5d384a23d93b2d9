# What the bot itself does inside a sandbox. It runs in a shell of its own, with ROOT, STATE and OBJECTS set.
# STATE is a second git folder for the same work tree, so nothing that a command does to .git matters here.
# The demo also runs this on macOS, so it keeps to bash 3.2 and to options that the BSD tools have.

own_git() { git --git-dir="$STATE" --work-tree="$ROOT" "$@"; }
fail() { echo "$1"; exit 1; }

# link_objects PACK: both git folders borrow the mirror's objects, and those in PACK.
link_objects() {
    git init --quiet --bare --template= "$STATE"
    mkdir -p "$STATE/info" .git/info
    echo "$OBJECTS" >"$STATE/objects/info/alternates"
    echo "$STATE/objects" >.git/objects/info/alternates
    if [ -s "$1" ]; then own_git unpack-objects -q <"$1"; fi
}

# create_tree COMMIT PACK TAGS SHALLOW
create_tree() {
    git init --quiet --template= --initial-branch=work
    link_objects "$2"
    cat "$3" >.git/packed-refs
    if [ -s "$4" ]; then cat "$4" >.git/shallow; fi
    printf '[user]\nname = Loopbot\nemail = loopbot@localhost\n[gc]\nauto = 0\n' >>.git/config
    git update-ref HEAD "$1"
    git read-tree --reset -u HEAD
}

# leftovers EXCLUDES: the files that setup made, less the usual litter.
leftovers() {
    git update-index -q --refresh || true
    git ls-files -z --others --directory --no-empty-directory --exclude-from="$1"
}

# move_tree FROM TO PACK: only paths that differ are written, so the rest stays as setup left it.
move_tree() {
    link_objects "$3"
    if [ "$1" != "$2" ]; then
        git read-tree --reset -u "$1" "$2"
        git update-ref HEAD "$2"
    fi
}

# relocate OLD NEW: without a sandbox the copy has a path of its own, which the virtual environment must follow.
relocate() {
    local file text
    grep -rlIF --null -- "$1" "$2/venv" "$2/home" | while IFS= read -rd '' file; do
        IFS= read -rd '' text <"$file" || true
        text=${text//"$1"/"$2"}
        printf %s "$text" >"$file"
    done || true
}

# mark_start EXCLUDES: whatever differs from the commit by now is not the agent's work.
mark_start() {
    git update-index -q --refresh >/dev/null || true
    git diff-files -z --name-only --ignore-submodules | git update-index -z --skip-worktree --stdin
    { cat "$1"; git ls-files -z --others --directory --no-empty-directory --exclude-from="$1" |
        tr '\n\0' '\1\n' | sed 's/[][*?\\ ]/\\&/g; s|^|/|' | tr '\1' '?'; } >"$STATE/info/exclude"
    cat "$STATE/info/exclude" >.git/info/exclude
    cp -p .git/index "$STATE/start"
}

# snapshot COMMIT LARGEST: the tree's id on one line, then the patch. Exits with 3 if a file is over LARGEST bytes.
snapshot() {
    local tree size changed="$STATE/changed"
    [ "$STATE/start" -ef "$STATE/index" ] || ln -f "$STATE/start" "$STATE/index" # git replaces an index, never edits it
    own_git ls-files -z --modified --others --exclude-standard >"$changed" 2>/dev/null
    if [ -s "$changed" ]; then
        while read -r _ _ _ _ size _; do
            if [ "${size:-0}" -gt "$2" ]; then exit 3; fi
        done <<<"$(xargs -0 ls -ldnq -- <"$changed" 2>/dev/null)"
        # A killed snapshot may have left its lock. The slower `add` copes with unreadable files and odd links.
        [ ! -e "$STATE/index.lock" ] || rm "$STATE/index.lock"
        own_git update-index -z --add --remove --replace --stdin <"$changed" 2>/dev/null ||
            own_git add --all --ignore-errors 2>/dev/null || [ $? = 1 ]
    fi
    tree=$(own_git write-tree)
    echo "$tree"
    if [ -s "$changed" ]; then own_git diff-tree -p --binary --no-renames "$1" "$tree" 2>/dev/null; fi
}

# read_file PATH LIMIT
read_file() {
    [ -e "$1" ] || fail "there is no such file"
    [ ! -d "$1" ] || fail "it is a folder"
    [ -f "$1" ] || fail "it is not a regular file"
    [ "$(wc -c <"$1")" -le "$2" ] || fail "it is larger than the limit of $2 bytes"
    cat <"$1"
}

# write_file PATH SOURCE
write_file() {
    [ ! -d "$1" ] || fail "it is a folder"
    [ ! -e "$1" ] || [ -f "$1" ] || fail "it is not a regular file"
    [ -d "${1%/*}/" ] || mkdir -p -- "${1%/*}"
    cat "$2" >"$1"
}

# unpack FOLDER ARCHIVE
unpack() { tar -xmf "$2" -C "$1" --no-same-owner; }

# remove_built NAME PATH...: delete the files called NAME at or below the paths, unless the commit has them.
remove_built() {
    local file pattern=$1
    shift
    git --literal-pathspecs ls-files -z --others -- "$@" | while IFS= read -rd '' file; do
        if [[ $file == $pattern ]]; then printf '%s\0' "$file"; fi
    done | xargs -0 rm -rf --
}
