#!/bin/sh
# Usage: scripts/install.sh install PREFIX PROGRAM...     (programs are paths in $BUILD)
#        scripts/install.sh uninstall PREFIX
# Only the files in the manifest are ever removed, so that a site's own additions stay.
set -eu
umask 022

action=$1 prefix=$2
shift 2
case $prefix in \~/*) prefix=$HOME${prefix#\~} ;; /*) ;; *) prefix=./$prefix ;; esac
manifest=$prefix/share/flopsmith/manifest.txt

remove_installed() {
  while IFS= read -r name; do rm -f "$prefix/$name"; done <"$manifest"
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
  cp -R LICENSE README.md docs examples "$stage/share/doc/flopsmith"
  "$BUILD/bin/flopsmith" --manual >"$stage/share/man/man1/flopsmith.1"
  "$BUILD/bin/flopsmith" --completion >"$stage/share/bash-completion/completions/flopsmith"
  chmod -R u+w,go=u-w "$stage"
}

if [ "$action" = uninstall ]; then
  [ -f "$manifest" ] || { echo "Flopsmith is not installed in $prefix" >&2 && exit 1; }
  remove_installed
  exit
fi

if ! mkdir -p "$prefix/bin" "$prefix/share/flopsmith" || [ ! -w "$prefix/bin" ]; then
  echo "Cannot write in $prefix: use sudo, or another place, as in PREFIX=~/.local" >&2
  exit 1
fi
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
gather "$@"
if [ -f "$manifest" ]; then remove_installed; fi
cp -R "$stage/bin" "$stage/lib" "$stage/share" "$prefix"
find "$stage" -type f -printf '%P\n' | sort >"$manifest"
