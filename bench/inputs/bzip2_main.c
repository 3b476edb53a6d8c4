/* Compresses generated text in one call and as a stream, and expands it in both of bzip2's ways. */
#include <stdio.h>
#include <string.h>

#include "bzlib.h"

enum { SIZE = 14000, CHUNK = 3000 };
static char text[SIZE], packed[2 * SIZE], unpacked[SIZE];

void bz_internal_error(int code) { printf("internal error %d\n", code); }

static void fill(void) {
  static const char *const words[] = {"river ", "stone ", "aaaaaaaa", "lantern\n", "over the ", "1024, "};
  unsigned state = 7;
  for (size_t at = 0; at + 16 < SIZE;) {
    state = state * 1103515245 + 12345;
    const char *word = words[(state >> 16) % 6];
    memcpy(text + at, word, strlen(word));
    at += strlen(word);
  }
}

static unsigned stream(void) {
  bz_stream writer = {.next_out = packed, .avail_out = sizeof packed};
  if (BZ2_bzCompressInit(&writer, 1, 0, 30) != BZ_OK) return 0;
  for (unsigned at = 0; at + CHUNK <= SIZE; at += CHUNK) {
    writer.next_in = text + at;
    writer.avail_in = CHUNK;
    BZ2_bzCompress(&writer, at == CHUNK ? BZ_FLUSH : BZ_RUN);
  }
  while (BZ2_bzCompress(&writer, BZ_FINISH) == BZ_FINISH_OK) continue;
  unsigned size = writer.total_out_lo32;
  BZ2_bzCompressEnd(&writer);
  return size;
}

static int expand(unsigned size, int in_little_memory) {
  unsigned expanded = SIZE;
  int status = BZ2_bzBuffToBuffDecompress(unpacked, &expanded, packed, size, in_little_memory, 0);
  printf("%u %u %d\n", size, expanded, status);
  return status == BZ_OK && memcmp(text, unpacked, expanded) == 0;
}

int main(void) {
  fill();
  unsigned size = sizeof packed;
  BZ2_bzBuffToBuffCompress(packed, &size, text, SIZE, 1, 0, 0);
  int is_whole = expand(size, 0) && expand(stream(), 1);
  return !is_whole || expand(20, 0);
}
