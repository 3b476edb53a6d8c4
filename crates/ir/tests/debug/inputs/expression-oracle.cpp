// Answers questions about expressions with libLLVM, one a line.
// A question is "QUERY N ELEMENT... ARGUMENT...", where N counts the expression's elements.
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/Support/raw_ostream.h"
#include <iostream>
#include <sstream>
using namespace llvm;

static void print(std::optional<const DIExpression *> E) {
  if (E)
    (*E)->print(outs());
  else
    outs() << "refused";
}

static void answer(StringRef Query, DIExpression *E, SmallVector<uint64_t> Args) {
  if (Query == "predicates") {
    outs() << "valid=" << E->isValid() << " implicit=" << E->isImplicit() << " complex=" << E->isComplex()
           << " single=" << E->isSingleLocationExpression() << " entry=" << E->isEntryValue() << ' ';
    print(E);
  } else if (Query == "split") {
    print(DIExpression::createFragmentExpression(E, Args[0], Args[1]));
  } else if (Query == "fold") {
    print(E->foldConstantMath());
  } else if (Query == "fold-operand") {
    auto *Operand = ConstantInt::get(Type::getInt64Ty(E->getContext()), Args[0]);
    outs() << E->constantFold(Operand).second->getZExtValue();
  } else if (Query == "offset") {
    print(DIExpression::prepend(E, DIExpression::ApplyOffset, Args[0]));
  } else if (Query == "entry-value") {
    print(DIExpression::prepend(E, DIExpression::EntryValue));
  } else if (Query == "append") {
    print(DIExpression::append(E, Args));
  } else if (Query == "append-to-value") {
    print(DIExpression::appendToStack(E, Args));
  } else if (Query == "append-to-operand") {
    print(DIExpression::appendOpsToArg(E, ArrayRef(Args).drop_front(), Args[0]));
  } else if (Query == "merge-operands") {
    print(DIExpression::replaceArg(E, Args[0], Args[1]));
  } else if (Query == "variadic") {
    print(DIExpression::convertToVariadicExpression(E));
  } else if (Query == "non-variadic") {
    print(DIExpression::convertToNonVariadicExpression(E));
  } else if (Query == "unavailable") {
    print(DIExpression::convertToUndefExpression(E));
  }
}

int main() {
  LLVMContext Context;
  for (std::string Line; std::getline(std::cin, Line);) {
    std::istringstream In(Line);
    std::string Query;
    size_t Count;
    In >> Query >> Count;
    SmallVector<uint64_t> Numbers;
    for (uint64_t Number; In >> Number;)
      Numbers.push_back(Number);
    ArrayRef<uint64_t> All(Numbers);
    answer(Query, DIExpression::get(Context, All.take_front(Count)), SmallVector<uint64_t>(All.drop_front(Count)));
    outs() << '\n';
  }
}
