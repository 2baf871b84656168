#!/bin/sh
# Usage: scripts/blis.sh header|cflags|libs|openmp
# Finds BLIS, for make and for set-up, with CC, CPPFLAGS, CFLAGS, LDFLAGS and PKG_CONFIG. `header`
# and `openmp` succeed if it has that; the others print the compiler's options.
set -eu

package() { "${PKG_CONFIG:-pkg-config}" "$1" blis 2>/dev/null || true; }

# shellcheck disable=SC2086 # these variables hold several words, as they do for make
compile() { ${CC:-cc} ${CPPFLAGS:-} ${CFLAGS:-} "$@" 2>/dev/null; }

# shellcheck disable=SC2046 # a list of options
preprocess() { compile $(package --cflags) -E -x c "$@"; }

has_header() { preprocess -include "$1" /dev/null >/dev/null; }

header_name() {
  printf '%s\n' '#if __has_include(<blis.h>)' blis.h '#elif __has_include(<blis/blis.h>)' \
    blis/blis.h '#endif' | preprocess -P - | tr -d '[:space:]'
}

# Another BLIS of the same name may be where the loader looks.
folders=$(for word in $(package --libs-only-L); do printf '%s ' "$word" "-Wl,-rpath,${word#-L}"; done)

# Fedora's libblis is serial, and its libbliso has OpenMP.
openmp_library() {
  program=$(mktemp)
  trap 'rm -f "$program"' EXIT
  ask='long bli_info_get_enable_openmp(void); int main(void) { return !bli_info_get_enable_openmp(); }'
  for name in blis bliso; do
    # shellcheck disable=SC2086 # lists of options
    if echo "$ask" | compile -x c - ${LDFLAGS:-} $folders -l$name -o "$program" &&
      "$program" 2>/dev/null; then
      echo $name && return
    fi
  done
  return 1
}

case ${1:-} in
header)
  # It includes omp.h, whose absence is another matter.
  name=$(header_name)
  has_header "${name:-blis.h}" || { [ -n "$name" ] && ! has_header omp.h; }
  ;;
cflags) package --cflags ;;
libs) echo "$folders-l$(openmp_library || echo blis)" ;;
openmp) openmp_library >/dev/null 2>&1 ;;
*) echo "usage: $0 header|cflags|libs|openmp" >&2 && exit 2 ;;
esac
