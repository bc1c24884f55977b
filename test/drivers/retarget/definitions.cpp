#include "test/drivers/retarget/steps.h"

#include "llvm/IR/DebugInfo.h"

namespace ferry::retarget {
namespace {

using namespace llvm;

void addEntry(Function &kernel) {
  IRBuilder<> builder(kernel.getContext());
  Type *pointer = builder.getPtrTy();
  Function *entry = Function::Create(
      FunctionType::get(builder.getVoidTy(), {pointer}, false), GlobalValue::ExternalLinkage,
      kernel.getName() + simulator::kEntrySuffix, kernel.getParent());
  builder.SetInsertPoint(BasicBlock::Create(kernel.getContext(), "", entry));
  if (MDNode *number = kernel.getMetadata("llvm.amdgcn.lds.kernel.id"))
    callImport(builder, simulator::kSetKernelNumber, builder.getVoidTy(),
               mdconst::extract<ConstantInt>(number->getOperand(0)));

  std::vector<Value *> arguments;
  for (Argument &parameter : kernel.args()) {
    Value *slot = builder.CreateConstGEP1_32(pointer, entry->getArg(0), parameter.getArgNo());
    Value *address = builder.CreateLoad(pointer, slot);
    bool isPassedByAddress = parameter.hasByValAttr() || parameter.hasByRefAttr();
    arguments.push_back(isPassedByAddress
                            ? builder.CreateAddrSpaceCast(address, parameter.getType())
                            : builder.CreateAlignedLoad(parameter.getType(), address, Align(1)));
  }
  kernel.setCallingConv(CallingConv::C);
  builder.CreateCall(&kernel, arguments)->setAttributes(kernel.getAttributes());
  builder.CreateRetVoid();
}

} // namespace

void adaptDefinitions(Module &module) {
  StripDebugInfo(module);
  module.setModuleInlineAsm("");
  for (NamedMDNode &node : make_early_inc_range(module.named_metadata()))
    module.eraseNamedMetadata(&node);
  for (GlobalVariable &variable : make_early_inc_range(module.globals()))
    if (variable.getSection() == "llvm.metadata" && variable.use_empty())
      variable.eraseFromParent();

  for (Function &function : module)
    if (function.hasKernelCallingConv() && !function.isDeclaration())
      addEntry(function);
  for (Function &function : module) {
    if (function.isIntrinsic())
      continue;
    function.setAttributes(function.getAttributes().removeFnAttributes(module.getContext()));
    function.addFnAttr(Attribute::NoUnwind);
    function.addFnAttr("frame-pointer", "all");
    function.addFnAttr("disable-tail-calls", "true");
    function.addFnAttr("probe-stack", "inline-asm"); // So that a large frame meets the guard page.
    if (function.isDeclaration()) {
      function.setVisibility(GlobalValue::DefaultVisibility);
      function.setDSOLocal(false);
    }
  }
  for (GlobalVariable &variable : module.globals()) {
    variable.setConstant(false); // The host may write to any of them.
    variable.setSection("");
  }
}

} // namespace ferry::retarget
