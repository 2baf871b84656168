#!/bin/sh
# Usage: scripts/deb.sh PROGRAM...        Makes a Debian package in $BUILD; `make deb` calls it.
set -eu
umask 022

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/flopsmith
scripts/install.sh install "$root/usr" "$@"
rm "$root/usr/share/flopsmith/manifest.txt" # dpkg keeps its own
gzip -9n "$root/usr/share/man/man1/flopsmith.1"
cp LICENSE "$root/usr/share/doc/flopsmith/copyright"

# The executable has argparse built in.
cat /usr/share/doc/lua-argparse/copyright >>"$root/usr/share/doc/flopsmith/copyright" || true

mkdir "$root/DEBIAN"
echo 'Source: flopsmith' >"$work/debian/control"
libraries=$(cd "$work" && find "$root/usr/bin" "$root/usr/lib" -type f -executable \
  -exec dpkg-shlibdeps --warnings=0 -O {} +)
architecture=$(dpkg --print-architecture)

# A tune compiles its kernels and links its solver, so it needs these beyond the libraries.
tools='gcc, libc6-dev, libopenmpi-dev, openmpi-bin, libhwloc-dev, libblis4-openmp, util-linux'
cat >"$root/DEBIAN/control" <<EOF
Package: flopsmith
Version: $VERSION
Architecture: $architecture
Maintainer: The Flopsmith authors
Section: science
Priority: optional
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${libraries#*=}, $tools
Suggests: clang, pocl-opencl-icd
Description: benchmark autotuner for HPL, GEMM and HPC Challenge
 Generates, verifies and times kernels and HPL.dat files, and leaves the best
 of them with a launch script and a report.
EOF

package=$BUILD/flopsmith_${VERSION}_$architecture.deb
dpkg-deb --build --root-owner-group -Zgzip -z6 "$root" "$package" >/dev/null
echo "$package"
