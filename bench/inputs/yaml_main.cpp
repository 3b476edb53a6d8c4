// Parses a document, edits it, writes it and parses it again.
#include <iostream>
#include <map>
#include <vector>

#include "yaml-cpp/yaml.h"

static const char *const document = R"(%YAML 1.2
---
defaults: &defaults {retries: 3, timeout: 2.5, verbose: yes}
servers:
  - name: "first\tone"   # a comment
    ports: [80, 443, 0x1f90]
    options: *defaults
  - name: 'second'
    note: |
      two lines
      of text
    ? [a, b]
    : !!str 12
)";

static int count_scalars(const YAML::Node &node, int depth) {
  int count = node.IsScalar();
  for (const auto &child : node) {
    count += count_scalars(node.IsMap() ? child.second : static_cast<const YAML::Node &>(child), depth + 1);
  }
  return count;
}

int main() {
  YAML::Node root = YAML::Load(document);
  int total = root["defaults"]["retries"].as<int>();
  for (int port : root["servers"][0]["ports"].as<std::vector<int>>()) total += port;
  root["limits"] = std::map<std::string, int>{{"files", 1024}, {"total", total}};
  YAML::Emitter out;
  out << YAML::BeginSeq << YAML::Clone(root) << YAML::Flow << std::vector<double>{0.5, 8} << YAML::EndSeq;
  std::cout << out.c_str() << '\n' << count_scalars(YAML::Load(out.c_str()), 0) << '\n';
  try {
    YAML::Load("a: [1, 2\nb: }");
  } catch (const YAML::Exception &error) {
    std::cout << error.what() << '\n';
    return !root["defaults"]["verbose"].as<bool>();
  }
  return 1;
}
