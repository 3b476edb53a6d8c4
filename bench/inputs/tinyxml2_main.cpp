// Parses a document, edits it, copies it and prints it.
#include <cstdio>
#include <string>

#include "tinyxml2.h"

using namespace tinyxml2;

static std::string document() {
  std::string text = "<?xml version='1.0'?>\n<!DOCTYPE shelf>\n<shelf open='true'><!-- stock -->";
  for (int n = 0; n < 8; n++) {
    text += "<book id='" + std::to_string(n) + "' price='" + std::to_string(n * 1.75) + "'>";
    text += "Tales &amp; maps of Z&#252;rich<![CDATA[ <raw> ]]><pages>0x" + std::to_string(n + 10) + "</pages></book>\r\n";
  }
  return text + "</shelf>";
}

static double edit(XMLDocument &shelf) {
  double total = 0;
  for (XMLElement *book = shelf.RootElement()->FirstChildElement("book"); book;) {
    XMLElement *next = book->NextSiblingElement();
    int id = book->IntAttribute("id");
    total += book->DoubleAttribute("price") + book->FirstChildElement("pages")->UnsignedText();
    if (id % 3 == 0) {
      shelf.DeleteNode(book);
    } else {
      book->SetAttribute("odd", id % 2 == 1);
      book->DeleteAttribute("price");
      book->InsertFirstChild(shelf.NewComment("checked"));
      book->InsertNewChildElement("total")->SetText(total);
    }
    book = next;
  }
  return total;
}

int main() {
  for (Whitespace mode : {PRESERVE_WHITESPACE, COLLAPSE_WHITESPACE}) {
    XMLDocument shelf(true, mode), copy;
    if (shelf.Parse(document().c_str()) != XML_SUCCESS) return 1;
    double total = edit(shelf);
    shelf.DeepCopy(&copy);
    XMLPrinter printer(nullptr, mode == COLLAPSE_WHITESPACE);
    copy.Print(&printer);
    std::printf("%g %d %d\n", total, printer.CStrSize(), copy.RootElement()->ShallowEqual(shelf.RootElement()));
  }
  for (const char *broken : {"<a><b></a>", "<a x='1' x='2'/>", "<a><!-- open"}) {
    XMLDocument failed;
    failed.Parse(broken);
    std::puts(failed.ErrorStr());
  }
}
