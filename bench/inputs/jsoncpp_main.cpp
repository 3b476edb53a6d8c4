// Parses a document with both readers, edits it and writes it in several styles.
#include <iostream>
#include <memory>

#include "json/json.h"

static const std::string document = R"({
  // a comment
  "name": "caf\u00e9\n", "ratio": -2.5e3, "large": 18446744073709551615, "none": null,
  "items": [{"id": 7, "tags": ["a", "b"]}, {"id": -12, "tags": []}, true]
})";

static Json::Value parse(const std::string &text) {
  Json::CharReaderBuilder builder;
  std::unique_ptr<Json::CharReader> reader(builder.newCharReader());
  Json::Value root;
  std::string errors;
  if (!reader->parse(text.data(), text.data() + text.size(), &root, &errors)) std::cout << errors;
  return root;
}

int main() {
  Json::Value root = parse(document), old, removed;
  Json::Reader().parse(document, old);
  bool same = root == old;
  for (int i = 0; i < 5; i++) root["squares"].append(i * i);
  root["items"].removeIndex(2, &removed);
  for (const std::string &name : root.getMemberNames()) std::cout << name << ' ' << root[name].size() << '\n';
  std::cout << root << Json::StyledWriter().write(root) << Json::FastWriter().write(old);
  std::cout << Json::Path(".items[1].id").resolve(root).asInt() << '\n';
  parse("{\"a\": [1, 2}");
  try {
    root["large"].asInt();
  } catch (const Json::Exception &error) {
    std::cout << error.what() << '\n';
  }
  return !same;
}
