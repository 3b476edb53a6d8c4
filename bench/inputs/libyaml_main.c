// Parses a document with libyaml as tokens, as events and as a tree, and writes it back.
#include <stdio.h>
#include <string.h>
#include <yaml.h>

static const char TEXT[] =
    "%YAML 1.1\n---\n"
    "defaults: &defaults\n  retries: 3\n  timeout: 2.5\n"
    "services:\n"
    "  - name: \"gate\\tway\"\n    ports: [80, 443]\n    <<: *defaults\n"
    "  - name: 'it''s a store'\n    tags: {disk: ssd, zone: !!str 7}\n"
    "notes: |\n  first line\n  second line\n"
    "folded: >-\n  one\n  two\n"
    "? [a, b]\n: caf\xc3\xa9 # a comment\n...\n";

static void open_parser(yaml_parser_t *parser, const char *text) {
  yaml_parser_initialize(parser);
  yaml_parser_set_input_string(parser, (const unsigned char *)text, strlen(text));
}

static int count_tokens(const char *text) {
  yaml_parser_t parser;
  open_parser(&parser, text);
  int count = 0;
  for (yaml_token_t token; yaml_parser_scan(&parser, &token); count++) {
    int is_last = token.type == YAML_STREAM_END_TOKEN;
    yaml_token_delete(&token);
    if (is_last)
      break;
  }
  if (parser.error)
    printf("%s at %zu\n", parser.problem, parser.problem_mark.column);
  yaml_parser_delete(&parser);
  return count;
}

static void write_back(const char *text, int is_canonical) {
  static unsigned char output[4096];
  size_t written = 0;
  yaml_parser_t parser;
  yaml_emitter_t emitter;
  yaml_document_t document;
  open_parser(&parser, text);
  yaml_emitter_initialize(&emitter);
  yaml_emitter_set_output_string(&emitter, output, sizeof output, &written);
  yaml_emitter_set_canonical(&emitter, is_canonical);
  yaml_emitter_set_width(&emitter, 40);
  if (yaml_parser_load(&parser, &document)) {
    yaml_emitter_open(&emitter);
    yaml_emitter_dump(&emitter, &document);
    yaml_emitter_close(&emitter);
    yaml_emitter_flush(&emitter);
  }
  printf("%.*s\n", (int)written, output);
  yaml_emitter_delete(&emitter);
  yaml_parser_delete(&parser);
}

int main(void) {
  printf("%d\n", count_tokens(TEXT));
  printf("%d\n", count_tokens("key: \"open"));
  write_back(TEXT, 0);
  write_back(TEXT, 1);
  write_back("a: *missing\n", 0);
  return 0;
}
