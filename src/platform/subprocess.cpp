#include "platform/subprocess.h"

#include "support/error.h"

#include "llvm/Support/Errno.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ferry {
namespace {

std::vector<char *> nullTerminated(const std::vector<std::string> &words) {
  std::vector<char *> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string &word : words)
    pointers.push_back(const_cast<char *>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

/// Returns 0 or an errno value. LLVM's ExecuteAndWait would pass on an ignored SIGCHLD, and clang
/// could then not wait for its linker.
int spawn(const Subprocess &subprocess, pid_t &child) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, subprocess.output, STDOUT_FILENO);
  if (subprocess.errors)
    posix_spawn_file_actions_adddup2(&files, *subprocess.errors, STDERR_FILENO);
  else
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t reset;
  sigemptyset(&reset);
  sigaddset(&reset, SIGCHLD);
  posix_spawnattr_setsigdefault(&attributes, &reset);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  int error = posix_spawnp(&child, subprocess.command.front().c_str(), &files, &attributes,
                           nullTerminated(subprocess.command).data(),
                           nullTerminated(subprocess.environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

} // namespace

std::string runToEnd(const Subprocess &subprocess) {
  pid_t child = 0;
  if (int error = spawn(subprocess, child))
    return std::strerror(error);
  // The status stays 0 if the program ignores its children, or reaps them itself.
  int status = 0;
  llvm::sys::RetryAfterSignal(-1, waitpid, child, &status, 0);
  if (WIFSIGNALED(status))
    return format("signal {0}", WTERMSIG(status));
  return status == 0 ? "" : format("exit status {0}", WEXITSTATUS(status));
}

std::optional<int> forkAndStandIn(llvm::function_ref<void()> afterEnd) {
  sigset_t passed, earlier;
  sigemptyset(&passed);
  for (int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU})
    sigaddset(&passed, signal);
  sigprocmask(SIG_BLOCK, &passed, &earlier);
  const auto onChild = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child <= 0) { // If there can be no child, the caller goes on unwatched.
    prctl(PR_SET_PDEATHSIG, child == 0 ? SIGKILL : 0);
    std::signal(SIGCHLD, onChild);
    sigprocmask(SIG_SETMASK, &earlier, nullptr);
    return std::nullopt;
  }
  int status = 0;
  // What a terminal sends reaches the child by itself.
  for (siginfo_t info; waitpid(child, &status, WNOHANG) == 0;)
    if (sigwaitinfo(&passed, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL)
      kill(child, info.si_signo);
  afterEnd();
  if (WIFSIGNALED(status)) {
    const rlimit noCore{};
    setrlimit(RLIMIT_CORE, &noCore);
    std::signal(WTERMSIG(status), SIG_DFL);
    std::raise(WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &passed, nullptr);
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

} // namespace ferry
