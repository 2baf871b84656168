#!/bin/sh
# Usage: scripts/install.sh install PREFIX PROGRAM...     (programs are paths in $BUILD)
#        scripts/install.sh uninstall PREFIX
# Only the files in the manifest are ever removed, so that a site's own additions stay.
set -eu
umask 022

action=$1 prefix=$2
shift 2

fail() { printf '%s\n' "$1" >&2 && exit 1; }

case $prefix in
'') fail "PREFIX is empty; name a folder, as in PREFIX=~/.local" ;;
\~ | \~/*) prefix=$HOME${prefix#\~} ;;
/*) ;;
*) prefix=$PWD/$prefix ;;
esac
manifest=$prefix/share/flopsmith/manifest.txt

# Before any file is touched, so that a refusal never leaves half an installation.
require_writable() {
  for folder in bin lib/flopsmith share/flopsmith share/doc/flopsmith share/man/man1 \
    share/bash-completion/completions; do
    if ! mkdir -p "$prefix/$folder" 2>/dev/null || [ ! -w "$prefix/$folder" ]; then
      fail "Cannot write in $prefix/$folder: $1"
    fi
  done
}

remove_installed() {
  (cd "$prefix" && xargs -d '\n' rm -f --) <"$manifest"
  rm "$manifest"
  for folder in lib/flopsmith share/flopsmith share/doc/flopsmith; do
    if [ -d "$prefix/$folder" ]; then find "$prefix/$folder" -type d -empty -delete; fi
  done
}

# Everything is gathered first, so that a failure leaves an earlier installation whole.
gather() {
  mkdir -p "$stage/share/doc/flopsmith" "$stage/share/man/man1" \
    "$stage/share/bash-completion/completions"
  for program; do
    mode=644
    if [ -x "$program" ]; then mode=755; fi
    install -D -m "$mode" "$program" "$stage/${program#"$BUILD"/}"
  done
  cp -R "$BUILD/share/flopsmith" "$stage/share"
  cp -R CHANGELOG.md LICENSE README.md docs examples "$stage/share/doc/flopsmith"
  "$BUILD/bin/flopsmith" --manual >"$stage/share/man/man1/flopsmith.1"
  "$BUILD/bin/flopsmith" --completion >"$stage/share/bash-completion/completions/flopsmith"
  chmod -R u+w,go=u-w "$stage"
}

if [ "$action" = uninstall ]; then
  [ -f "$manifest" ] || fail "Flopsmith is not installed in $prefix"
  require_writable "use sudo"
  remove_installed
  exit
fi

require_writable "use sudo, or another place, as in PREFIX=~/.local"
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
gather "$@"
if [ -f "$manifest" ]; then remove_installed; fi

# The manifest comes first, so that a copy cut short can be uninstalled. Files are copied by name,
# since cp -R refuses a folder that is a symbolic link, as lib and share/man often are.
mkdir -p "$prefix/share/flopsmith"
find "$stage" -type f -printf '%P\n' | sort >"$manifest"
(cd "$stage" && xargs -d '\n' cp --parents --remove-destination -t "$prefix" --) <"$manifest"
