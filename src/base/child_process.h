#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/handle.h"

namespace tablehaul {

// Whether a folder of PATH has it.
bool is_installed(const std::string& program);

// A file that exists only in memory, for a secret that a child must read.
Descriptor memory_file(std::string_view content);

// Another program, in a process group of its own, and usually without our own variables, which may hold
// secrets. Destroying it ends the group.
class ChildProcess {
 public:
  ChildProcess(const std::vector<std::string>& arguments, const Descriptor& input,
               bool gets_our_variables = false);
  ~ChildProcess();

  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  // Its standard output and standard error. Reading never waits.
  const Descriptor& output() const { return output_; }

  // Nothing while it runs. As in a shell, a signal gives 128 and its number.
  std::optional<int> exit_code() const;

 private:
  pid_t id_ = 0;
  Descriptor output_;
};

}  // namespace tablehaul
