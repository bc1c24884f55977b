#include "test/drivers/retarget/steps.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ReplaceConstant.h"

namespace ferry::retarget {
namespace {

using namespace llvm;

// Both vendors number them so.
constexpr unsigned kSharedSpace = 3, kPrivateSpace = 5;

bool pointsInto(const Value *value, unsigned space) {
  return value->getType()->isPointerTy() && value->getType()->getPointerAddressSpace() == space;
}

bool isNarrow(const Value *value) {
  return pointsInto(value, kSharedSpace) || pointsInto(value, kPrivateSpace);
}

void replaceSharedVariables(Module &module) {
  std::vector<Constant *> shared;
  for (GlobalVariable &variable : module.globals())
    if (variable.getAddressSpace() == kSharedSpace)
      shared.push_back(&variable);
  convertUsersOfConstantsToInstructions(shared);

  // AMD's link gives addresses at which the variables of different kernels overlap. Those come
  // first, and the arrays that a launch sizes come last.
  const DataLayout &layout = module.getDataLayout();
  auto sizeOf = [&](GlobalVariable *variable) -> uint64_t {
    return variable->isDeclaration() ? 0 : layout.getTypeAllocSize(variable->getValueType());
  };
  auto variables = map_to_vector(shared, [](Constant *each) { return cast<GlobalVariable>(each); });
  stable_sort(variables, [&](GlobalVariable *a, GlobalVariable *b) {
    return std::pair(!sizeOf(a), !a->isAbsoluteSymbolRef()) <
           std::pair(!sizeOf(b), !b->isAbsoluteSymbolRef());
  });

  constexpr uint64_t kDynamicAlignment = 256;
  Type *word = Type::getInt64Ty(module.getContext());
  uint64_t end = simulator::kFirstSharedOffset;
  for (GlobalVariable *variable : variables) {
    uint64_t size = sizeOf(variable);
    uint64_t offset =
        size ? alignTo(end, layout.getPreferredAlign(variable)) : alignTo(end, kDynamicAlignment);
    if (auto given = variable->getAbsoluteSymbolRange(); given && size)
      offset = simulator::kFirstSharedOffset + given->getLower().getZExtValue();
    end = std::max(end, offset + size);
    variable->replaceAllUsesWith(
        ConstantExpr::getIntToPtr(ConstantInt::get(word, offset), variable->getType()));
    variable->eraseFromParent();
  }
  module.getOrInsertGlobal(simulator::kDynamicSharedOffset, word)
      ->setInitializer(ConstantInt::get(word, alignTo(end, kDynamicAlignment)));
}

bool isDereferenced(const Use &operand) {
  const User *user = operand.getUser();
  if (isa<StoreInst>(user))
    return operand.getOperandNo() == StoreInst::getPointerOperandIndex();
  return isa<IntrinsicInst>(user) ||
         (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(user) && operand.getOperandNo() == 0);
}

void rebaseSharedPointers(Function &function) {
  Value *cachedBase = nullptr;
  auto base = [&] {
    IRBuilder<> entry(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    if (!cachedBase)
      cachedBase = callImport(entry, simulator::kSharedBase, entry.getInt64Ty(), {});
    return cachedBase;
  };
  for (Instruction *instruction : instructionsOf(function)) {
    for (Use &operand : instruction->operands())
      if (pointsInto(operand, kSharedSpace) && isDereferenced(operand))
        operand = IRBuilder<>(instruction).CreatePtrAdd(operand, base());
    if (!isa<AddrSpaceCastInst>(instruction))
      continue;
    Value *from = instruction->getOperand(0);
    bool leavesShared = pointsInto(from, kSharedSpace);
    if (!leavesShared && !pointsInto(instruction, kSharedSpace))
      continue;
    IRBuilder<> builder(instruction);
    Value *moved = builder.CreatePtrAdd(from, leavesShared ? base() : builder.CreateNeg(base()));
    instruction->setOperand(0, builder.CreateSelect(builder.CreateIsNull(from), from, moved));
  }
}

// A private address is the one nearest to the stack pointer that has these low bits.
Value *widen(IRBuilder<> &builder, Value *bits, Type *pointer) {
  if (pointer->getPointerAddressSpace() == kSharedSpace)
    return builder.CreateIntToPtr(bits, pointer);
  Value *stack = builder.CreateIntrinsic(Intrinsic::stacksave, {builder.getPtrTy()}, {});
  Value *distance = builder.CreateSub(builder.CreateZExtOrTrunc(bits, builder.getInt32Ty()),
                                      builder.CreatePtrToInt(stack, builder.getInt32Ty()));
  return builder.CreateAddrSpaceCast(builder.CreatePtrAdd(stack, distance), pointer);
}

} // namespace

void placeSharedMemory(Module &module) {
  replaceSharedVariables(module);
  for (Function &function : module)
    rebaseSharedPointers(function);
}

void keepNarrowPointers(Module &module) {
  for (Function &function : module)
    for (Instruction *instruction : instructionsOf(function)) {
      IRBuilder<> builder(instruction);
      Type *narrow = builder.getInt32Ty();
      if (isa<StoreInst>(instruction) && isNarrow(instruction->getOperand(0)))
        instruction->setOperand(0, builder.CreatePtrToInt(instruction->getOperand(0), narrow));
      if (!isa<LoadInst, IntToPtrInst>(instruction) || !isNarrow(instruction))
        continue;
      Value *bits = instruction->getOperand(0);
      if (auto *load = dyn_cast<LoadInst>(instruction))
        bits = builder.CreateAlignedLoad(narrow, bits, load->getAlign());
      instruction->replaceAllUsesWith(widen(builder, bits, instruction->getType()));
      instruction->eraseFromParent();
    }
}

} // namespace ferry::retarget
