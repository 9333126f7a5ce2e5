#include "base/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <ranges>
#include <thread>

#include "base/error.h"
#include "base/system.h"

namespace tablehaul {

bool is_installed(const std::string& program) {
  const std::string path = environment("PATH").value_or("");
  return std::ranges::any_of(std::views::split(path, ':'), [&](auto folder) {
    return ::access((std::string(std::string_view(folder)) + "/" + program).c_str(), X_OK) == 0;
  });
}

Descriptor memory_file(std::string_view content) {
  Descriptor file(::memfd_create("tablehaul", MFD_CLOEXEC));
  if (!file || ::pwrite(file.get(), content.data(), content.size(), 0) != std::ssize(content))
    throw system_error("cannot make a file in memory", errno);
  return file;
}

ChildProcess::ChildProcess(const std::vector<std::string>& arguments, const Descriptor& input,
                           bool gets_our_variables) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("cannot make a pipe", errno);
  output_ = Descriptor(ends[0]);
  const Descriptor written(ends[1]);
  ::fcntl(output_.get(), F_SETFL, O_NONBLOCK);

  std::vector<char*> words;
  for (const std::string& argument : arguments) words.push_back(const_cast<char*>(argument.c_str()));
  words.push_back(nullptr);
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (gets_our_variables || (!std::string_view(*variable).starts_with("TABLEHAUL_") &&
                               !std::string_view(*variable).starts_with("SQLCMDPASSWORD=")))
      variables.push_back(*variable);
  }
  variables.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, written.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, written.get(), STDERR_FILENO);
  // We block and ignore signals that it must obey.
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &none);
  ::posix_spawnattr_setsigdefault(&attributes, &all);
  ::posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
  const int failure =
      ::posix_spawnp(&id_, words.front(), &actions, &attributes, words.data(), variables.data());
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw system_error("cannot run " + arguments.front(), failure);
}

ChildProcess::~ChildProcess() {
  // Time to log off, first.
  if (!exit_code()) ::kill(-id_, SIGTERM);
  for (int tries = 0; tries < 300 && !exit_code(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  ::kill(-id_, SIGKILL);
  ::waitpid(id_, nullptr, 0);
}

// It is left unreaped, so that no other process can get its id before the destructor uses that.
std::optional<int> ChildProcess::exit_code() const {
  siginfo_t ending{};
  if (::waitid(P_PID, static_cast<id_t>(id_), &ending, WEXITED | WNOHANG | WNOWAIT) != 0) return 128;
  if (ending.si_pid == 0) return std::nullopt;
  return ending.si_status + (ending.si_code == CLD_EXITED ? 0 : 128);
}

}  // namespace tablehaul
