// Evaluates some formulas with muparser, of which two are malformed.
#include <cstdio>
#include <string>

#include "muParser.h"
#include "muParserInt.h"

static double clamp(double value, double low, double high) {
  return value < low ? low : value > high ? high : value;
}

static double milli(double value) { return value / 1000; }

static double length(const char *text) { return std::string(text).size(); }

static void show(mu::ParserBase &parser, const char *formula, double &x) {
  try {
    parser.SetExpr(formula);
    for (int step = 1; step <= 2; step++) {
      x = step * 3;
      std::printf("%s = %g\n", formula, parser.Eval());
    }
    std::printf("%zu variables\n", parser.GetUsedVar().size());
  } catch (mu::ParserError &error) {
    std::printf("%s\n", error.GetMsg().c_str());
  }
}

int main() {
  double x = 0, rate = 0.25;
  mu::Parser parser;
  parser.DefineVar("x", &x);
  parser.DefineVar("rate", &rate);
  parser.DefineConst("limit", 12);
  parser.DefineFun("clamp", clamp);
  parser.DefineFun("length", length);
  parser.DefinePostfixOprt("m", milli);
  for (const char *formula :
       {"2 * x^2 - rate * x + 1", "x > 4 ? sin(x) : -sqrt(x)", "clamp(x * 3, 1, limit) + 250m",
        "sum(x, 2, max(1, rate)) / length(\"four\")", "rate = x / 8", "(x + 1", "y * 2"})
    show(parser, formula, x);
  mu::ParserInt integers;
  integers.DefineVar("x", &x);
  show(integers, "(x << 2 | 0x11) % 7", x);
}
