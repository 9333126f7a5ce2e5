#pragma once

#include "files/open_file.h"

namespace tablehaul {

// The files of a source, opened one after another as lanes use them up.
class FileQueue {
 public:
  // `first` is the first file if it is open already, as a pipe must be.
  FileQueue(const FileList& list, const InputOptions& options, std::shared_ptr<OpenFile> first,
            std::stop_token stop)
      : list_(list),
        options_(options),
        stop_(std::move(stop)),
        current_(std::move(first)),
        next_(current_ ? 1 : 0),
        end_(list.files.size()) {}

  // Before any read, and with no `first`.
  void keep_only(std::pair<size_t, size_t> files) { std::tie(next_, end_) = files; }

  // One lane's place in the queue.
  struct Cursor {
    std::shared_ptr<OpenFile> file;
    std::unique_ptr<Records> records;
    std::vector<size_t> indexes;  // for the lane to cache what it knows of the records' columns
  };

  // Serial. Fills the cursor's records, from the next file if need be.
  std::optional<size_t> read(Cursor& cursor, size_t target, size_t columns, Losses& losses);

 private:
  const FileList& list_;
  const InputOptions& options_;
  std::stop_token stop_;
  std::shared_ptr<OpenFile> current_;
  size_t next_;
  size_t end_;
};

}  // namespace tablehaul
