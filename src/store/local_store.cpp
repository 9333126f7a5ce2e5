#include "store/local_store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "base/error.h"
#include "base/handle.h"
#include "base/quantity.h"
#include "base/system.h"
#include "store/stream_store.h"

namespace tablehaul {
namespace {

namespace fs = std::filesystem;

using FileStatus = struct stat;

std::string version_of(const FileStatus& status) {
  return fmt::format("{:x}-{:x}-{:x}.{:x}", status.st_ino, status.st_size, status.st_mtim.tv_sec,
                     status.st_mtim.tv_nsec);
}

std::optional<FileStatus> status_of(const std::string& path) {
  FileStatus status{};
  if (::stat(path.c_str(), &status) == 0) return status;
  if (errno == ENOENT) return std::nullopt;
  throw system_error("cannot reach " + path, errno);
}

class LocalUpload final : public Upload {
 public:
  LocalUpload(std::string key, Precondition precondition)
      : key_(std::move(key)), precondition_(std::move(precondition)) {
    std::error_code failure;
    // Through any link, so that replacing a linked file changes the file and keeps the link.
    path_ = fs::weakly_canonical(fs::absolute(key_), failure);
    if (!failure) fs::create_directories(path_.parent_path(), failure);
    if (failure) throw system_error("cannot make the folder for " + key_, failure.value());
    temporary_ = path_.parent_path() / fmt::format("{}{}.tmp", kTemporaryPrefix, unique_id());

    // A file with no name vanishes even if we are killed. Network file systems have no such files.
    constexpr mode_t kAnyone = 0666;
    if (::access("/proc/self/fd", F_OK) == 0) {
      file_ = Descriptor(::open(path_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kAnyone));
    }
    if (!file_) {
      file_ = Descriptor(::open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kAnyone));
      check(file_.get());
      has_temporary_name_ = true;
    }
    // A private file stays private when it is replaced.
    if (const auto old = status_of(path_)) ::fchmod(file_.get(), old->st_mode & 0777);
  }

  ~LocalUpload() override {
    if (has_temporary_name_) ::unlink(temporary_.c_str());
  }

  void write(std::string_view bytes) override {
    write_fully(file_.get(), bytes, key_, {});
    size_ += static_cast<off_t>(bytes.size());
    // The disk works while we do, so that the flush at the end is short.
    if (size_ - flushing_ >= static_cast<off_t>(8 * kMiB)) {
      ::sync_file_range(file_.get(), flushing_, size_ - flushing_, SYNC_FILE_RANGE_WRITE);
      flushing_ = size_;
    }
  }

  void commit() override {
    check(::fdatasync(file_.get()));
    if (!has_temporary_name_) {
      const std::string self = fmt::format("/proc/self/fd/{}", file_.get());
      check(::linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_.c_str(), AT_SYMLINK_FOLLOW));
      has_temporary_name_ = true;
    }
    file_ = {};
    // The lock makes the test and the rename one step for every tablehaul that shares the folder.
    const Descriptor folder(::open(path_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    // It is held for an instant. A holder that stays is something else, such as flock(1) around this very
    // run.
    for (int tries = 0; precondition_.kind != Precondition::Kind::none && tries < 500; ++tries) {
      if (::flock(folder.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
      sleep_for(std::chrono::milliseconds(2), {});
    }
    if (!precondition_holds())
      throw Error(Cause::conflict, key_ + " was written by something else meanwhile");
    check(::rename(temporary_.c_str(), path_.c_str()));
    has_temporary_name_ = false;
    ::fsync(folder.get());
  }

 private:
  void check(int result) const {
    if (result < 0) throw system_error("cannot write " + key_, errno);
  }

  bool precondition_holds() const {
    if (precondition_.kind == Precondition::Kind::none) return true;
    return status_of(path_).transform(version_of).value_or("") == precondition_.version;
  }

  std::string key_;
  Precondition precondition_;
  fs::path path_;
  fs::path temporary_;
  bool has_temporary_name_ = false;
  Descriptor file_;
  off_t size_ = 0;
  off_t flushing_ = 0;
};

class LocalStore final : public Store {
 public:
  std::string url_of(std::string_view key) const override { return std::string(key); }

  std::string canonical_url_of(const std::string& key) const override {
    std::error_code ignored;
    const std::string path = fs::weakly_canonical(fs::absolute(key.empty() ? "./" : key), ignored);
    return (key.empty() || key.ends_with('/')) && !path.ends_with('/') ? path + "/" : path;
  }

  std::vector<ObjectInfo> list(const std::string& folder, const std::stop_token& stop, Depth depth) override {
    std::vector<ObjectInfo> objects;
    std::error_code failure;
    fs::recursive_directory_iterator entry(folder.empty() ? "./" : folder,
                                           fs::directory_options::follow_directory_symlink, failure);
    if (failure == std::errc::no_such_file_or_directory) return objects;
    for (; !failure && entry != fs::recursive_directory_iterator(); entry.increment(failure)) {
      throw_if_stopped(stop);
      // The root of every ext4 volume has this folder, which only root may open.
      if (depth == Depth::one || entry->path().filename() == "lost+found") entry.disable_recursion_pending();
      if (auto object = stat(entry->path().string().substr(folder.empty() ? 2 : 0), stop))
        objects.push_back(*std::move(object));
    }
    if (failure) throw system_error("cannot list " + folder, failure.value());
    std::ranges::sort(objects, {}, &ObjectInfo::key);
    return objects;
  }

  std::optional<ObjectInfo> stat(const std::string& key, const std::stop_token& /*stop*/) override {
    const auto status = status_of(key);
    if (!status || !S_ISREG(status->st_mode)) return std::nullopt;
    return ObjectInfo{
        .key = key, .size = static_cast<uint64_t>(status->st_size), .version = version_of(*status)};
  }

  void read(const ObjectInfo& object, uint64_t offset, std::span<char> into,
            const std::stop_token& /*stop*/) override {
    const Descriptor file(::open(object.key.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw system_error("cannot read " + object.key, errno);
    while (!into.empty()) {
      const ssize_t count = ::pread(file.get(), into.data(), into.size(), static_cast<off_t>(offset));
      if (count < 0) throw system_error("cannot read " + object.key, errno);
      if (count == 0) break;
      into = into.subspan(static_cast<size_t>(count));
      offset += static_cast<uint64_t>(count);
    }
    FileStatus status{};
    if (!into.empty() || ::fstat(file.get(), &status) != 0 || version_of(status) != object.version) {
      throw Error(Cause::conflict, object.key + " changed while it was being read");
    }
  }

  std::unique_ptr<Upload> upload(const std::string& key, Precondition precondition,
                                 const std::stop_token& /*stop*/) override {
    return std::make_unique<LocalUpload>(key, std::move(precondition));
  }

  void remove(std::span<const std::string> keys) override {
    for (const std::string& key : keys) {
      if (::unlink(key.c_str()) != 0 && errno != ENOENT) throw system_error("cannot remove " + key, errno);
    }
  }
};

}  // namespace

std::shared_ptr<Store> make_local_store() { return std::make_shared<LocalStore>(); }

}  // namespace tablehaul
