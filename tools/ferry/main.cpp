// The `ferry` command: its subcommands, their options and their help.
#include "commands.h"

#include "support/message.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <variant>

namespace ferry::tool {
namespace {

using llvm::StringRef;

struct Option {
  StringRef name;
  std::variant<bool Request::*, std::optional<std::string> Request::*> field;
  StringRef meaning;
  StringRef value = "FILE";

  bool takesValue() const { return field.index() == 1; }
};

const Option kDevicePerRank{"--device-per-rank", &Request::devicePerRank,
                            "Show each local MPI rank one device of its own."};
const Option kStrict{"--strict", &Request::isStrict, "Fail on warnings too."};
const Option kSuppress{"--suppressions", &Request::suppressions,
                       "Leave out the findings that FILE lists."};
const Option kLog{"--log", &Request::log, "Write the findings to FILE, one for each rank."};
const Option kSarif{"--sarif", &Request::sarif, "Also save the findings in FILE, as SARIF."};
const Option kMergedTrace{"--trace", &Request::trace,
                          "Merge the given traces into FILE, for Perfetto."};
const Option kJson{"--json", &Request::json, "Save the profile in FILE, for 'ferry report'."};
const Option kTrace{"--trace", &Request::trace, "Save a Chrome trace in FILE, for Perfetto."};
const Option kQuiet{"--quiet", &Request::isQuiet, "Print no table; only save the files."};
const Option kFolder{"--output", &Request::output, "Save the launches in this folder.", "DIR"};
const Option kKernel{"--kernel", &Request::kernel,
                     "Only kernels with this function, file:line or name.", "PATTERN"};
const Option kLaunch{"--launch", &Request::launch, "Each kernel's Nth launch, not its first.", "N"};
const Option kTeamCount{"--teams", &Request::teams, "Run with N teams.", "N"};
const Option kThreadCount{"--threads", &Request::threads, "Run with N threads in each team.", "N"};
const Option kTolerance{"--tolerance", &Request::tolerance, "Let numbers differ by this fraction.",
                        "X"};
const Option kFloat{"--float", &Request::comparesFloats, "Those numbers have 4 bytes, not 8."};
const Option kTuningFile{"--output", &Request::output,
                         "Save the counts in FILE, not in DIR/tuning.txt."};
const Option kMarkdown{"--markdown", &Request::asMarkdown,
                       "Print what each setting means, and its default."};
const Option kCompile{"--compile", &Request::forCompiling, "Print only the flags for compiling."};
const Option kLink{"--link", &Request::forLinking, "Print only the flags for linking."};
const Option kGpu{"--gpu", &Request::forGpu, "Leave out what does not link into GPU code."};

enum class Operands : uint8_t { None, OptionalProgram, Compiler, Folder, CommandLine, Files };

struct Command {
  StringRef name;
  Expected<int> (*run)(const Request &);
  Operands operands;
  std::vector<Option> options;
  StringRef meaning;
};

// clang-format off
const Command kCommands[] = {
    {"run", runProgram, Operands::CommandLine, {kDevicePerRank},
     "Run a program on Ferry."},
    {"check", checkProgram, Operands::CommandLine,
     {kStrict, kSuppress, kLog, kSarif, kDevicePerRank},
     "Run a program, and report its mapping mistakes."},
    {"profile", profileProgram, Operands::CommandLine, {kJson, kTrace, kQuiet, kDevicePerRank},
     "Run a program, and report where its time goes and what is wasted."},
    {"report", reportProfiles, Operands::Files, {kMergedTrace},
     "Print a saved profile, or merge those of many ranks."},
    {"record", recordProgram, Operands::CommandLine, {kFolder, kKernel, kLaunch, kDevicePerRank},
     "Run a program, and save launches of its kernels."},
    {"replay", replayRecords, Operands::Folder, {kTolerance, kFloat, kTeamCount, kThreadCount},
     "Run saved launches again, and compare their results."},
    {"tune", tuneRecords, Operands::Folder, {kTolerance, kFloat, kTuningFile},
     "Find the best numbers of teams and threads for saved launches."},
    {"devices", listDevices, Operands::OptionalProgram, {},
     "List the devices, and say which of a program's images each can run."},
    {"doctor", examineMachine, Operands::OptionalProgram, {},
     "Say what this machine has, and check that each device works."},
    {"flags", printFlags, Operands::Compiler, {kCompile, kLink, kGpu},
     "Print what to add to the command line of clang or flang."},
    {"settings", listSettings, Operands::None, {kMarkdown},
     "Show the value that each setting has in this environment."}};
// clang-format on

std::string usageLine(const Command &command) {
  constexpr const char *kOperandNames[] = {
      "", " [PROGRAM]", " clang|flang", " DIR", " [--] PROGRAM [ARGUMENT...]", " FILE..."};
  return format("usage: ferry {0}{1}{2}", command.name,
                command.options.empty() ? "" : " [OPTION...]",
                kOperandNames[static_cast<size_t>(command.operands)]);
}

std::string generalHelp() {
  std::string text = "usage: ferry COMMAND [ARGUMENT...]\n\n"
                     "Runs, checks and profiles unchanged OpenMP offload programs.\n\nCommands:\n";
  for (const Command &command : kCommands)
    text += format("  {0,-10}{1}\n", command.name, command.meaning);
  return text + "\n'ferry COMMAND --help' lists a command's options, and 'ferry --version' prints "
                "the version.\n";
}

std::string commandHelp(const Command &command) {
  std::string text = format("{0}\n\n{1}\n\nOptions:\n", usageLine(command), command.meaning);
  for (const Option &option : command.options)
    text += format("  {0,-21}{1}\n",
                   option.takesValue() ? format("{0} {1}", option.name, option.value)
                                       : option.name.str(),
                   option.meaning);
  return text + format("  {0,-21}{1}\n", "-h, --help", "Print this text.");
}

int printText(StringRef text) {
  llvm::outs() << text;
  return 0;
}

int refuse(std::string problem, std::string advice) {
  reportError(makeError({ErrorCode::InvalidArgument, std::move(problem), {std::move(advice)}}));
  return kUsageStatus;
}

/// "; did you mean 'x'?", if one of the `known` has nearly this name.
template <typename Entries> std::string suggestion(StringRef name, const Entries &known) {
  constexpr unsigned kMostSlips = 2;
  for (const auto &entry : known)
    if (name.edit_distance_insensitive(entry.name) <= kMostSlips ||
        (name.size() > kMostSlips && entry.name.starts_with_insensitive(name)))
      return format("; did you mean '{0}'?", entry.name);
  return "";
}

bool asksForHelp(StringRef word) { return word == "--help" || word == "-h"; }

/// Takes the option at the front of `words`, with its value.
Error takeOption(const Command &command, llvm::ArrayRef<char *> &words, Request &request) {
  StringRef word = words.consume_front();
  StringRef name = word.split('=').first;
  StringRef value = word.split('=').second;
  auto option = llvm::find_if(command.options, [&](auto &each) { return each.name == name; });
  if (option == command.options.end())
    return makeError(ErrorCode::InvalidArgument, "'ferry {0}' has no option '{1}'{2}", command.name,
                     name, suggestion(name, command.options));
  if (!option->takesValue()) {
    request.*std::get<0>(option->field) = true;
    return word == name ? Error::success()
                        : makeError(ErrorCode::InvalidArgument, "{0} takes no value", name);
  }
  if (word == name && !words.empty() && !StringRef(words.front()).starts_with("-"))
    value = words.consume_front();
  if (value.empty())
    return makeError(ErrorCode::InvalidArgument, "{0} needs {1}", name,
                     option->value == "FILE" ? "a file name" : "a value");
  request.*std::get<1>(option->field) = value.str();
  return Error::success();
}

Error checkOperands(const Command &command, llvm::ArrayRef<char *> operands) {
  bool takesMany = command.operands >= Operands::CommandLine;
  if (takesMany && operands.empty())
    return makeError(ErrorCode::InvalidArgument, "'ferry {0}' needs {1}", command.name,
                     command.operands == Operands::Files ? "a saved profile" : "a program to run");
  if (command.operands == Operands::Compiler && operands.empty())
    return makeError(ErrorCode::InvalidArgument, "'ferry {0}' needs a compiler's name",
                     command.name);
  if (command.operands == Operands::Folder && operands.empty())
    return makeError(ErrorCode::InvalidArgument, "'ferry {0}' needs a folder of 'ferry record'",
                     command.name);
  size_t most = command.operands == Operands::None ? 0 : 1;
  if (!takesMany && operands.size() > most)
    return makeError(ErrorCode::InvalidArgument, "unexpected argument '{0}'", operands[most]);
  return Error::success();
}

int runCommand(const Command &command, llvm::ArrayRef<char *> words) {
  Request request;
  std::vector<char *> operands;
  while (!words.empty()) {
    if (!StringRef(words.front()).starts_with("-")) {
      // The rest of a program's words are its own.
      if (command.operands == Operands::CommandLine)
        break;
      operands.push_back(words.consume_front());
      continue;
    }
    if (asksForHelp(words.front()))
      return printText(commandHelp(command));
    if (StringRef(words.front()) == "--") {
      words.consume_front();
      break;
    }
    if (Error error = takeOption(command, words, request))
      return refuse(takeFailure(std::move(error)).message, usageLine(command));
  }
  llvm::append_range(operands, words);
  operands.push_back(nullptr);
  request.operands = llvm::ArrayRef(operands).drop_back();
  if (Error error = checkOperands(command, request.operands))
    return refuse(takeFailure(std::move(error)).message, usageLine(command));
  Expected<int> status = command.run(request);
  if (status)
    return *status;
  reportError(status.takeError());
  return 1;
}

int dispatch(llvm::ArrayRef<char *> words) {
  if (words.empty()) {
    llvm::errs() << generalHelp();
    return kUsageStatus;
  }
  StringRef name = words.consume_front();
  if (name == "--version" || name == "version")
    return printText("ferry " FERRY_VERSION "\n");
  bool wantsHelp = asksForHelp(name) || name == "help";
  if (wantsHelp && words.empty())
    return printText(generalHelp());
  if (wantsHelp)
    name = words.front();
  for (const Command &command : kCommands)
    if (command.name == name)
      return wantsHelp ? printText(commandHelp(command)) : runCommand(command, words);
  return refuse(format("'{0}' is not a command{1}", name, suggestion(name, kCommands)),
                name.contains('/') ? format("to run it, use 'ferry run -- {0}'", name)
                                   : "'ferry --help' lists the commands");
}

} // namespace
} // namespace ferry::tool

int main(int count, char **words) {
  int status = ferry::tool::dispatch(llvm::ArrayRef(words, count).drop_front(count != 0));
  llvm::outs().flush();
  if (std::error_code problem = llvm::outs().error()) {
    llvm::outs().clear_error();
    ferry::printMessage(ferry::messageLine("error", "cannot write: " + problem.message()));
    return 1;
  }
  return status;
}
