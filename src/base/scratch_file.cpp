#include "base/scratch_file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <condition_variable>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "base/error.h"
#include "base/system.h"

namespace tablehaul {
namespace {

class Mappings {
 public:
  void add(char* start, size_t size) {
    const std::scoped_lock lock(mutex_);
    sizes_[start] = size;
    changed_.notify_one();
  }

  void remove(char* start) {
    const std::scoped_lock lock(mutex_);
    ::munmap(start, sizes_.extract(start).mapped());
  }

 private:
  void sweep(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !sizes_.empty(); }) && !stop.stop_requested()) {
      // A shared mapping loses nothing by this: a page that is touched again comes back from the file.
      for (const auto& [start, size] : sizes_) ::madvise(start, size, MADV_DONTNEED);
      changed_.wait_for(lock, std::chrono::milliseconds(5));
    }
  }

  std::mutex mutex_;  // guards `sizes_`
  std::condition_variable_any changed_;
  std::map<char*, size_t> sizes_;
  std::jthread sweeper_{[this](const std::stop_token& stop) { sweep(stop); }};
};

Mappings& mappings() {
  static Mappings all;
  return all;
}

}  // namespace

Descriptor open_scratch_file() {
  // Not /tmp, which is often memory itself.
  const std::string folder = environment("TMPDIR").value_or("/var/tmp");
  std::string path = folder + "/tablehaul-XXXXXX";
  Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
  if (!file) throw system_error("cannot stage a large value in " + folder + " (set TMPDIR)", errno);
  ::unlink(path.c_str());
  return file;
}

char* map_scratch_file(const Descriptor& file, size_t size) {
  // Reserving the blocks now turns a full disk into an error instead of a SIGBUS.
  if (const int failure = ::posix_fallocate(file.get(), 0, static_cast<off_t>(size)); failure != 0)
    throw system_error("cannot stage a large value on disk (set TMPDIR or raise --memory)", failure);
  void* mapped = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (mapped == MAP_FAILED) throw system_error("cannot map a large value", errno);
  mappings().add(static_cast<char*>(mapped), size);
  return static_cast<char*>(mapped);
}

void unmap_scratch_file(char* start) { mappings().remove(start); }

}  // namespace tablehaul
