// Three passes, each with a planted fault in debug info.
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
using namespace llvm; using namespace PatternMatch;
struct BadRauwPass : PassInfoMixin<BadRauwPass> { // gives the sum to the records of the product
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    for (auto &I : make_early_inc_range(instructions(F))) { Value *X; ConstantInt *C;
      if (match(&I, m_Add(m_OneUse(m_Mul(m_Value(X), m_SpecificInt(77))), m_ConstantInt(C)))) {
        auto *M = cast<Instruction>(I.getOperand(0)); IRBuilder<> B(M);
        Value *N = B.CreateAdd(B.CreateMul(X, B.getInt32(77)), C);
        M->replaceAllUsesWith(N); I.replaceAllUsesWith(N); I.eraseFromParent(); M->eraseFromParent(); } }
    return PreservedAnalyses::none(); } };
struct DropLocPass : PassInfoMixin<DropLocPass> { // drops the location of each sdiv
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    for (auto &I : instructions(F)) if (I.getOpcode() == Instruction::SDiv) I.setDebugLoc(DebugLoc());
    return PreservedAnalyses::none(); } };
struct NoSalvagePass : PassInfoMixin<NoSalvagePass> { // rebuilds each xor and forgets its records
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    for (auto &I : make_early_inc_range(instructions(F))) if (I.getOpcode() == Instruction::Xor) {
      auto *N = I.clone(); N->insertBefore(I.getIterator());
      I.replaceUsesWithIf(N, [](Use &) { return true; }); I.eraseFromParent(); }
    return PreservedAnalyses::none(); } };
extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() { return {LLVM_PLUGIN_API_VERSION, "bad", "1", [](PassBuilder &PB) {
  PB.registerScalarOptimizerLateEPCallback([](FunctionPassManager &M, OptimizationLevel L) {
    if (L == OptimizationLevel::O0) return; M.addPass(BadRauwPass()); M.addPass(DropLocPass()); M.addPass(NoSalvagePass()); });
  PB.registerPipelineParsingCallback([](StringRef N, FunctionPassManager &M, ArrayRef<PassBuilder::PipelineElement>) {
    if (N == "bad-rauw") M.addPass(BadRauwPass()); else if (N == "drop-loc") M.addPass(DropLocPass());
    else if (N == "no-salvage") M.addPass(NoSalvagePass()); else return false; return true; }); }}; }
