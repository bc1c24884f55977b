// The parts of model_check. Each prints one line, or its first failure, and returns whether it
// passed.
#pragma once

#include "unittests/model/checks/abi_subject.h"
#include "unittests/model/trial.h"

namespace ferry::model {

/// Runs one-thread programs beside the model, and shrinks one that fails.
bool checkSequences(const Target &target, Seeds seeds);
/// Runs histories on real threads.
bool checkHistories(const Target &target, Seeds seeds);
/// Forks and exits while threads are in the middle of histories.
bool checkEndings(const Target &target, Seeds seeds);
/// Fails each driver call of each program in turn. The program must go on as if nothing had
/// happened, or end with one error and undamaged host data.
bool checkFaults(const Target &target, Seeds seeds);
/// The same below the entry points, where the table can be examined and used after the error.
bool checkRecovery(const Target &target, Seeds seeds);

} // namespace ferry::model
