// Holds the whole runtime against the model; see docs/reliability.md.
#include "unittests/model/checks/checks.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <fstream>
#include <sstream>

namespace ferry::model {
namespace {

struct Part {
  llvm::StringRef name;
  bool (*check)(const Target &, Seeds);
  uint64_t blockSize;
};
constexpr Part kParts[] = {{"sequences", checkSequences, 100},
                           {"histories", checkHistories, 10},
                           {"endings", checkEndings, 1},
                           {"faults", checkFaults, 1},
                           {"recovery", checkRecovery, 1}};
constexpr llvm::StringRef kTargets[] = {"host", "cuda", "amdgpu", "mock", "mock-threads"};

int usage() {
  std::puts("usage: model_check sequences|histories|endings|faults|recovery\n"
            "                   host|cuda|amdgpu|mock|mock-threads COUNT [FIRST_SEED]");
  return 2;
}

bool readImage(Target &target) {
  std::string path = FERRY_MODEL_IMAGES "/" + (target.isFake() ? target.name : "host") + ".image";
  std::stringstream bytes;
  if (!(bytes << std::ifstream(path).rdbuf())) {
    std::printf("%s is missing: run ctest -R model_.*_image\n", path.c_str());
    return false;
  }
  target.image = bytes.str();
  return true;
}

} // namespace
} // namespace ferry::model

int main(int argc, char **argv) {
  using namespace ferry::model;
  std::vector<llvm::StringRef> words(argv + 1, argv + argc);
  if (words.size() == 3)
    words.emplace_back("0");
  if (words.size() != 4)
    return usage();
  const Part *part = llvm::find_if(kParts, [&](const Part &each) { return each.name == words[0]; });
  Seeds seeds;
  if (part == std::end(kParts) || !llvm::is_contained(kTargets, words[1]) ||
      words[2].getAsInteger(10, seeds.count) || words[3].getAsInteger(10, seeds.first))
    return usage();
  seeds.blockSize = part->blockSize;
  Target target{words[1].str()};
  return readImage(target) && part->check(target, seeds) ? 0 : 1;
}
