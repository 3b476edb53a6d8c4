// Loads the library beside it twice.
#include <dlfcn.h>

int main(void) {
  for (int round = 0; round < 2; round++) {
    void *library = dlopen("libplugin.so", RTLD_NOW);
    if (!library) return 1;
    ((void (*)(int))dlsym(library, "enter"))(round);
    dlclose(library);
  }
  return 0;
}
