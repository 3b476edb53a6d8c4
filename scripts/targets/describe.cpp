// Prints what libLLVM knows about one target's registers and opcodes, in the form that
// crates/mir/src/target/table.rs reads. Run it through scripts/targets/generate.

#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include <iostream>

using namespace llvm;

static std::string nameOf(const TargetRegisterInfo &registers, unsigned reg) {
  return StringRef(registers.getName(reg)).lower();
}

// The widest class counts: xmm0 is in a class of 32-bit floats too.
static unsigned sizeOf(const TargetRegisterInfo &registers, unsigned reg) {
  unsigned bits = 0;
  for (const TargetRegisterClass *set : registers.regclasses())
    if (set->contains(reg))
      bits = std::max<unsigned>(bits, registers.getRegSizeInBits(*set).getKnownMinValue());
  return bits;
}

// A tuple, such as q0_q1, spans several registers of the machine.
static bool isTuple(const TargetRegisterInfo &registers, unsigned reg) {
  return nameOf(registers, reg).find('_') != std::string::npos && !registers.subregs(reg).empty();
}

// The widest register of the machine that contains `reg`: rax for ah, z0 for d0.
static unsigned rootOf(const TargetRegisterInfo &registers, unsigned reg) {
  unsigned root = reg;
  for (unsigned outer : registers.superregs(reg))
    if (!isTuple(registers, outer) && registers.isSubRegister(outer, root))
      root = outer;
  return root;
}

// Names the members of `set` that no other member contains.
static void printWidest(const TargetRegisterInfo &registers, std::vector<unsigned> set) {
  erase_if(set, [&](unsigned reg) { return isTuple(registers, reg); });
  for (unsigned reg : set)
    if (none_of(set, [&](unsigned outer) { return registers.isSubRegister(outer, reg); }))
      outs() << ' ' << nameOf(registers, reg);
  outs() << '\n';
}

static void printRegisters(const TargetRegisterInfo &registers) {
  for (unsigned reg = 1; reg < registers.getNumRegs(); ++reg) {
    if (isTuple(registers, reg))
      continue;
    unsigned root = rootOf(registers, reg);
    unsigned offset = root == reg ? 0 : registers.getSubRegIdxOffset(registers.getSubRegIndex(root, reg));
    outs() << "register " << nameOf(registers, reg) << ' ' << nameOf(registers, root) << ' '
           << (offset < 4096 ? offset : 0) << ' ' << sizeOf(registers, reg) << ' '
           << registers.getDwarfRegNum(reg, false) << '\n';
  }
  for (unsigned reg = 1; reg < registers.getNumRegs(); ++reg) {
    if (!isTuple(registers, reg))
      continue;
    outs() << "tuple " << nameOf(registers, reg);
    printWidest(registers, {registers.subregs(reg).begin(), registers.subregs(reg).end()});
  }
}

static void printMasks(const TargetRegisterInfo &registers) {
  for (auto [name, mask] : zip(registers.getRegMaskNames(), registers.getRegMasks())) {
    std::vector<unsigned> preserved;
    for (unsigned reg = 1; reg < registers.getNumRegs(); ++reg)
      if (mask[reg / 32] >> reg % 32 & 1)
        preserved.push_back(reg);
    outs() << "mask " << StringRef(name).lower();
    printWidest(registers, preserved);
  }
}

static void printIndices(const TargetRegisterInfo &registers) {
  for (unsigned index = 1; index < registers.getNumSubRegIndices(); ++index) {
    unsigned offset = registers.getSubRegIdxOffset(index), bits = registers.getSubRegIdxSize(index);
    if (offset < 4096 && bits < 4096)
      outs() << "index " << LLVM_VERSION_MAJOR << ' ' << index << ' ' << offset << ' ' << bits << ' '
             << registers.getSubRegIndexName(index) << '\n';
  }
}

static void printOpcodes(const TargetInstrInfo &opcodes) {
  using Property = bool (MCInstrDesc::*)() const;
  const std::pair<const char *, Property> properties[] = {
      {"barrier", &MCInstrDesc::isBarrier},     {"call", &MCInstrDesc::isCall},
      {"meta", &MCInstrDesc::isMetaInstruction}, {"store", &MCInstrDesc::mayStore},
      {"terminator", &MCInstrDesc::isTerminator}};
  for (auto [name, holds] : properties) {
    outs() << "opcodes " << name;
    for (unsigned opcode = 0; opcode < opcodes.getNumOpcodes(); ++opcode)
      if ((opcodes.get(opcode).*holds)())
        outs() << ' ' << opcodes.getName(opcode);
    outs() << '\n';
  }
}

// Each line of the standard input is SHAPE BITS PATTERN. A pattern that matches nothing is a typo.
static bool printMoves(const TargetInstrInfo &opcodes) {
  for (std::string shape, bits, pattern; std::cin >> shape >> bits >> pattern;) {
    Regex regex("^(" + pattern + ")$");
    std::string names;
    for (unsigned opcode = 0; opcode < opcodes.getNumOpcodes(); ++opcode)
      if (regex.match(opcodes.getName(opcode)))
        names += ' ' + opcodes.getName(opcode).str();
    if (names.empty()) {
      errs() << "no opcode matches " << pattern << '\n';
      return false;
    }
    outs() << "moves " << shape << ' ' << bits << names << '\n';
  }
  return true;
}

int main(int argc, char **argv) {
  if (argc != 3) {
    errs() << "usage: describe TRIPLE all|indices\n";
    return 2;
  }
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
#if LLVM_VERSION_MAJOR >= 21
  Triple triple(argv[1]);
#else
  std::string triple = argv[1];
#endif
  std::string error;
  const Target *target = TargetRegistry::lookupTarget(triple, error);
  if (!target) {
    errs() << error << '\n';
    return 2;
  }
  std::unique_ptr<TargetMachine> machine(target->createTargetMachine(triple, "", "", {}, {}));
  LLVMContext context;
  Module module("", context);
  FunctionType *type = FunctionType::get(Type::getVoidTy(context), false);
  const TargetSubtargetInfo &subtarget =
      *machine->getSubtargetImpl(*Function::Create(type, Function::ExternalLinkage, "f", module));

  printIndices(*subtarget.getRegisterInfo());
  if (StringRef(argv[2]) == "all") {
    printRegisters(*subtarget.getRegisterInfo());
    printMasks(*subtarget.getRegisterInfo());
    printOpcodes(*subtarget.getInstrInfo());
    return printMoves(*subtarget.getInstrInfo()) ? 0 : 2;
  }
}
