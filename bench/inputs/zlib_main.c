/* Compresses generated text at several levels and expands it again. */
#include <stdio.h>
#include <string.h>

#include "zlib.h"

static unsigned char text[60000], packed[70000], unpacked[60000];

int main(void) {
  unsigned seed = 1;
  for (size_t i = 0; i < sizeof text; i++) {
    seed = seed * 1103515245 + 12345;
    text[i] = i > 40 && (seed >> 16) % 4 ? text[i - 37] : 'a' + (seed >> 20) % 26;
  }
  for (int level = 9; level >= 0; level -= 4) {
    uLongf packed_size = sizeof packed, unpacked_size = sizeof unpacked;
    if (compress2(packed, &packed_size, text, sizeof text, level) != Z_OK) return 1;
    if (uncompress(unpacked, &unpacked_size, packed, packed_size) != Z_OK) return 1;
    printf("%lu %lx\n", packed_size, crc32(0, unpacked, unpacked_size));
  }
  return memcmp(text, unpacked, sizeof text) != 0;
}
