#include "test/drivers/retarget/steps.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"

namespace ferry::retarget {
namespace {

using namespace llvm;

// The first instruction that does more than move, and the number of those if there are several.
std::string nameOfAssembly(StringRef text) {
  SmallVector<StringRef> mnemonics;
  for (StringRef statement : split(text, ';')) {
    StringRef word = getToken(statement, " \t\n{}").first;
    if (!word.empty() && word != ".reg" && word != "mov.b64")
      mnemonics.push_back(word);
  }
  std::string name = "nvvm." + (mnemonics.empty() ? "mov.b64" : mnemonics.front().str());
  return mnemonics.size() > 1 ? name + ".x" + utostr(mnemonics.size()) : name;
}

// Empty if x86 has code of its own for the call.
std::string importFor(const CallInst &call) {
  if (const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand()))
    return assembly->getAsmString().empty() ? "" : nameOfAssembly(assembly->getAsmString());
  StringRef name = call.getCalledOperand()->getName();
  bool isImported =
      name.consume_front("llvm.") &&
      (name.starts_with("nvvm.") || name.starts_with("amdgcn.") || name == "readsteadycounter");
  return isImported ? name.str() : "";
}

} // namespace

void importInstructions(Module &module) {
  for (Function &function : module)
    for (Instruction *instruction : instructionsOf(function)) {
      if (getAtomicSyncScopeID(instruction))
        setAtomicSyncScopeID(instruction, SyncScope::System);
      auto *call = dyn_cast<CallInst>(instruction);
      std::string name = call ? importFor(*call) : "";
      if (name.empty())
        continue;
      IRBuilder<> builder(call);
      CallInst *imported =
          callImport(builder, name, call->getType(), to_vector_of<Value *>(call->args()));
      for (Use &argument : imported->args())
        if (argument->getType()->isIntegerTy(1))
          imported->addParamAttr(argument.getOperandNo(), Attribute::ZExt);
      call->replaceAllUsesWith(imported);
      call->eraseFromParent();
    }
}

} // namespace ferry::retarget
