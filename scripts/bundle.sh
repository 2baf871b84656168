#!/bin/sh
# Usage: scripts/bundle.sh PROGRAM...     `make bundle` calls it.
# Packs an installation with the libraries that a cluster may lack, and with all that is needed to
# build it again there for another MPI. The C library, the compiler and MPI are the site's.
set -eu
umask 022

name=flopsmith-$VERSION-$(uname -m)-bundle
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/$name
libraries=$root/lib/flopsmith-bundled
include=$root/source/bundled

copy_licence() {
  package=$(dpkg-query -S "*/$(basename "$(realpath "$1")")" 2>/dev/null | sed 's/[:,].*//;q')
  if [ -f "/usr/share/doc/$package/copyright" ]; then
    install -D -m 644 "/usr/share/doc/$package/copyright" "$root/share/doc/bundled/$package"
  else
    echo "bundle: add the licence of $1 before you hand the bundle on" >&2
  fi
}

# These three programs use every library but MPI's.
copy_libraries() {
  mkdir "$libraries"
  for program in bin/flopsmith lib/flopsmith/worker lib/flopsmith/opencl-devices; do
    if [ -f "$root/$program" ]; then ldd "$root/$program"; fi
  done | sed -n 's/.* => \(\/.*\) (0x.*/\1/p' | sort -u |
    grep -Ev '/lib(c|m|dl|rt|pthread|gcc_s|gomp|stdc\+\+)\.so' | while IFS= read -r library; do
    file=$(basename "$library")
    install -m 644 "$library" "$libraries"
    ln -s "$file" "$libraries/${file%%.so*}.so"
    patchelf --set-rpath "\$ORIGIN" "$libraries/$file"
    copy_licence "$library"
  done
  patchelf --set-rpath "\$ORIGIN/../lib/flopsmith-bundled" "$root/bin/flopsmith"
  find "$root/lib/flopsmith" -type f -executable \
    -exec patchelf --add-rpath "\$ORIGIN/../flopsmith-bundled" {} \;
}

copy_headers() {
  # shellcheck disable=SC2086 # a command with its options
  $PREPROCESS -w -M -MG -Iruntime -D_GNU_SOURCE runtime/host/*.c runtime/json/*.c \
    runtime/worker/blis_info.c runtime/opencl/platforms.c | tr ' ' '\n' | sort -u |
    sed -nE 's,^/.*/((hwloc|nettle|yajl|CL)/.*|(hwloc|blis|lua[^/]*|lauxlib)\.h)$,& \1,p' |
    while read -r path header; do install -D -m 644 "$path" "$include/$header"; done
  install -m 644 "$ARGPARSE" "$include"
  copy_licence "$ARGPARSE"
}

scripts/install.sh install "$root" "$@"
mkdir "$root/source"
tar --extract --file "$DIST" --directory "$root/source" --strip-components 1
copy_libraries
copy_headers
install -m 755 scripts/rebuild.sh "$root/rebuild"
tar --create --gzip --file "$BUILD/$name.tar.gz" --owner=0 --group=0 --directory "$work" "$name"
echo "$BUILD/$name.tar.gz"
