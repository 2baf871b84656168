/* Prints the version and file of the BLIS that Flopsmith is linked with, then a line for each
   sub-configuration that it knows: the value of BLIS_ARCH_TYPE that selects it, and its name. */
#include <blis.h>
#include <dlfcn.h>
#include <stdio.h>

int main(void) {
  Dl_info library;
  if (!dladdr(bli_arch_string(0), &library))
    return 1;
  printf("%s\n%s\n", bli_info_get_version_str(), library.dli_fname);
  for (int id = 0; id < BLIS_NUM_ARCHS; id++)
    printf("%d %s\n", id, bli_arch_string(id));
  return 0;
}
