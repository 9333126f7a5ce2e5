#include "warehouse/teradata/export_stream.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <deque>
#include <filesystem>
#include <fstream>

#include "base/child_process.h"
#include "base/quantity.h"
#include "base/system.h"
#include "net/waiter.h"

namespace tablehaul::teradata {
namespace {

constexpr int kWarning = 4;
constexpr size_t kLinesKept = 15;

// That only we may enter.
class PrivateFolder {
 public:
  PrivateFolder() : path_(environment("TMPDIR").value_or("/tmp") + "/tablehaul-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) throw system_error("cannot make " + path_, errno);
  }
  ~PrivateFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  std::string operator/(std::string_view name) const { return fmt::format("{}/{}", path_, name); }

 private:
  std::string path_;
};

class ExportStream final : public Input {
 public:
  ExportStream(const Settings& settings, Export job, uint64_t& rows, Note note, const std::stop_token& stop)
      : settings_(settings), rows_(rows), note_(std::move(note)) {
    waiter_.obey(stop);
    job.path = folder_ / "rows";
    // Open for writing too, so that it neither waits for the program nor ends before that does.
    if (::mkfifo(job.path.c_str(), 0600) == 0)
      fifo_ = Descriptor(::open(job.path.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
    if (!fifo_) throw system_error("cannot make " + job.path, errno);
    ::fcntl(fifo_.get(), F_SETPIPE_SZ, static_cast<int>(kMiB));
    if (!settings.program.contains('/') && !is_installed(settings.program))
      throw Error(
          Cause::missing, settings.program + " is not installed",
          "Install Teradata Tools and Utilities, add ?program=PATH to the endpoint, or read through odbc:.");
    if (settings.tool == "fexp") {
      child_ = std::make_unique<ChildProcess>(std::vector<std::string>{settings.program, "-c", "UTF8"},
                                              memory_file(fastexport_script(settings, job)));
      return;
    }
    if (!(std::ofstream(folder_ / "job.tpt") << tpt_job(settings, job) << std::flush))
      throw system_error("cannot write " + folder_ / "job.tpt", errno);
    variables_ = memory_file(tpt_variables(settings));
    child_ = std::make_unique<ChildProcess>(
        std::vector<std::string>{settings.program, "-f", folder_ / "job.tpt", "-v",
                                 fmt::format("/proc/{}/fd/{}", ::getpid(), variables_.get()), "-j",
                                 "tablehaul_" + job.run},
        memory_file(""));
  }

 private:
  size_t produce(std::span<char> into) override {
    for (std::optional<int> exit_code;; exit_code = child().exit_code()) {
      const ssize_t count = ::read(fifo_.get(), into.data(), into.size());
      if (count > 0) return static_cast<size_t>(count);
      read_log();
      // It had ended before that read, so the FIFO is empty for good.
      if (exit_code) {
        judge(*exit_code);
        return 0;
      }
      std::array<pollfd, 2> waited{{{.fd = fifo_.get(), .events = POLLIN},
                                    {.fd = has_log_ended_ ? -1 : child().output().get(), .events = POLLIN}}};
      waiter_.wait(waited, deadline_after(std::chrono::milliseconds(has_log_ended_ ? 5 : 200)));
    }
  }

  const ChildProcess& child() const { return *child_; }

  void read_log() {
    std::array<char, 4 * kKiB> bytes{};
    for (ssize_t count = 1; count > 0; has_log_ended_ = count == 0) {
      count = ::read(child().output().get(), bytes.data(), bytes.size());
      for (const char byte :
           std::string_view(bytes.data(), static_cast<size_t>(std::max<ssize_t>(count, 0)))) {
        if (byte == '\n') {
          take_line();
        } else if (line_.size() < 64 * kKiB) {
          line_ += byte;
        }
      }
    }
  }

  void take_line() {
    std::string line = std::exchange(line_, {});
    if (const std::optional<uint64_t> rows = rows_in_log(line)) reported_ = rows;
    // However the program echoes it.
    if (const size_t logon = to_lower(line).find(".logon "); logon != std::string::npos)
      line.resize(std::min(line.size(), line.find(',', logon)));
    if (const size_t setting = to_lower(line).find("password ="); setting != std::string::npos)
      line.resize(setting + 8);
    for (const std::string& password : passwords_) {
      for (size_t at = 0; !password.empty() && (at = line.find(password, at)) != std::string::npos; at += 4)
        line.replace(at, password.size(), "****");
    }
    if (trim(line).find_first_not_of("=*- ") == std::string_view::npos) return;
    const std::string lower = to_lower(line);
    const bool is_trouble = lower.contains("fail") || lower.contains("error") || lower.contains("warning") ||
                            lower.contains("invalid");
    if (is_trouble && troubles_.size() < kLinesKept) troubles_.push_back(excerpt(trim(line), 300));
    last_lines_.push_back(excerpt(trim(line), 300));
    if (last_lines_.size() > kLinesKept) last_lines_.pop_front();
  }

  void judge(int exit_code) {
    take_line();
    const std::vector<std::string> shown =
        troubles_.empty() ? std::vector(last_lines_.begin(), last_lines_.end()) : troubles_;
    if (exit_code != 0 && exit_code != kWarning) {
      throw Error(Cause::server,
                  fmt::format("{} {}", settings_.tool,
                              exit_code > 128 ? fmt::format("was ended by signal {}", exit_code - 128)
                                              : fmt::format("failed with exit code {}", exit_code)),
                  "--dry-run shows its script. If it has left its log table, drop that.")
          .with_details(shown);
    }
    if (!reported_)
      throw Error(Cause::server,
                  settings_.tool + " ended without saying how many rows it exported, so they may not be all")
          .with_details(shown);
    rows_ = *reported_;
    if (exit_code == kWarning)
      note_(fmt::format("{} ended with a warning{}", settings_.tool,
                        troubles_.empty() ? "" : ": " + troubles_.back()));
  }

  const Settings& settings_;
  std::vector<std::string> passwords_ = spellings_of_password(settings_);
  uint64_t& rows_;
  Note note_;
  Waiter waiter_;
  PrivateFolder folder_;
  Descriptor fifo_;
  Descriptor variables_;
  std::unique_ptr<ChildProcess> child_;
  bool has_log_ended_ = false;
  std::string line_;
  std::deque<std::string> last_lines_;
  std::vector<std::string> troubles_;
  std::optional<uint64_t> reported_;
};

}  // namespace

std::unique_ptr<Input> start_export(const Settings& settings, Export job, uint64_t& rows, Note note,
                                    const std::stop_token& stop) {
  return std::make_unique<ExportStream>(settings, std::move(job), rows, std::move(note), stop);
}

}  // namespace tablehaul::teradata
