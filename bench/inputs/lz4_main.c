/* Compresses generated text as blocks, as a stream and as frames, and expands it again. */
#include <stdio.h>
#include <string.h>

#include "lz4.h"
#include "lz4frame.h"
#include "lz4hc.h"
#include "xxhash.h"

enum { SIZE = 80000, CHUNK = 5000 };
static char text[SIZE], packed[2 * SIZE], unpacked[SIZE];

static int blocks(int level) {
  int size = level ? LZ4_compress_HC(text, packed, SIZE, sizeof packed, level)
                   : LZ4_compress_default(text, packed, SIZE, sizeof packed);
  int expanded = LZ4_decompress_safe(packed, unpacked, size, SIZE);
  printf("%d %llx\n", size, XXH64(unpacked, expanded, level));
  return expanded == SIZE;
}

static int stream(void) {
  LZ4_stream_t *writer = LZ4_createStream();
  LZ4_streamDecode_t *reader = LZ4_createStreamDecode();
  int total = 0;
  for (int at = 0; at < SIZE; at += CHUNK) {
    int size = LZ4_compress_fast_continue(writer, text + at, packed, CHUNK, sizeof packed, 2);
    total += LZ4_decompress_safe_continue(reader, packed, unpacked + at, size, CHUNK);
  }
  LZ4_freeStream(writer);
  LZ4_freeStreamDecode(reader);
  return total == SIZE;
}

static int frames(int level) {
  LZ4F_preferences_t preferences = LZ4F_INIT_PREFERENCES;
  preferences.compressionLevel = level;
  preferences.frameInfo.contentChecksumFlag = LZ4F_contentChecksumEnabled;
  size_t size = LZ4F_compressFrame(packed, sizeof packed, text, SIZE, &preferences);
  LZ4F_dctx *reader;
  if (LZ4F_isError(size) || LZ4F_createDecompressionContext(&reader, LZ4F_VERSION)) return 0;
  size_t read = 0, written = 0;
  while (read < size) {
    size_t in = size - read < 3000 ? size - read : 3000, out = SIZE - written;
    if (LZ4F_isError(LZ4F_decompress(reader, unpacked + written, &out, packed + read, &in, NULL))) break;
    read += in;
    written += out;
  }
  LZ4F_freeDecompressionContext(reader);
  return written == SIZE;
}

int main(void) {
  unsigned seed = 1;
  for (int i = 0; i < SIZE; i++) {
    seed = seed * 1103515245 + 12345;
    text[i] = i > 40 && (seed >> 16) % 16 ? text[i - 37] : 'a' + (seed >> 20) % 26;
  }
  int passed = blocks(0) && blocks(2) && blocks(9) && blocks(11) && stream() && frames(0) && frames(4);
  return !passed || memcmp(text, unpacked, SIZE) != 0;
}
