#include "support/rank.h"

#include "support/settings.h"

#include <cstdlib>

namespace ferry {
namespace {

std::optional<uint32_t> firstNumberIn(std::initializer_list<const char *> variables) {
  for (const char *variable : variables)
    if (auto number = setting::Count::parse(llvm::StringRef(std::getenv(variable)).trim()))
      return number;
  return std::nullopt;
}

/// An MPI launcher's variables come first. Under `mpirun` in a Slurm job, Slurm's describe the
/// launcher's daemon and not the rank.
JobPlace readJobPlace() {
  JobPlace place{firstNumberIn({"OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMI_RANK",
                                "PALS_RANKID", "PMIX_RANK"}),
                 firstNumberIn({"OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE"}),
                 firstNumberIn({"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK",
                                "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "SLURM_LOCALID"})};
  // Slurm also gives task number 0 to a batch script, which is in no step.
  std::optional<uint32_t> task = firstNumberIn({"SLURM_PROCID"});
  bool isScript = task == 0U && std::getenv("SLURM_JOB_ID") && !std::getenv("SLURM_STEP_ID");
  if (!place.rank && !isScript)
    place.rank = task;
  if (!place.rankCount && place.rank && place.rank == task)
    place.rankCount = firstNumberIn({"SLURM_STEP_NUM_TASKS", "SLURM_NTASKS"});
  return place;
}

} // namespace

const JobPlace &jobPlace() {
  static const JobPlace place = readJobPlace();
  return place;
}

} // namespace ferry
