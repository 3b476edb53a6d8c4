// Parses, queries, edits and prints an XML document with pugixml.
#include <cstdio>
#include <sstream>
#include <string>

#include "pugixml.hpp"

static std::string timetable() {
  std::string text = "<?xml version='1.0'?><lines><!-- winter -->";
  for (int n = 0; n < 6; n++) {
    text += "<line id='" + std::to_string(n) + "' fare='" + std::to_string(n * 3 + 2) + ".5'>";
    text += "<stop>Mill &amp; Quay</stop><stop><![CDATA[<depot>]]></stop>\r\n</line>";
  }
  return text + "</lines>";
}

static int edit(pugi::xml_node lines) {
  int changed = 0;
  for (pugi::xml_node line : lines.children("line")) {
    int id = line.attribute("id").as_int();
    if (id % 2 == 0) continue;
    line.append_attribute("night") = id > 2;
    line.prepend_copy(line.last_child()).text() = id * 40;
    changed += line.remove_attribute("fare");
  }
  return changed;
}

int main() {
  pugi::xml_document document;
  if (!document.load_string(timetable().c_str(), pugi::parse_full)) return 1;
  int changed = edit(document.child("lines"));
  double fares = pugi::xpath_query("sum(//line/@fare) div count(//stop)").evaluate_number(document);
  pugi::xpath_node_set found = document.select_nodes("//line[@id > 1 and contains(stop, 'Quay')]/stop[last()]");
  found.sort(true);
  std::ostringstream printed;
  document.save(printed, "  ");
  std::printf("%d %g %zu %zu\n", changed, fares, found.size(), printed.str().size());
  std::puts(document.load_string("<a><b></a>").description());
}
