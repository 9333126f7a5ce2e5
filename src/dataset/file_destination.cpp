#include "dataset/file_destination.h"

#include "base/error.h"
#include "dataset/audience.h"
#include "dataset/part_writer.h"
#include "store/stream_store.h"

namespace tablehaul {
namespace {

// Lends the file's upload to the writer as its only part, and takes it back uncommitted.
class OnlyPart final : public PartTarget {
 public:
  explicit OnlyPart(std::unique_ptr<Upload>& upload) : upload_(upload) {}

  std::unique_ptr<Upload> begin_part(Part& /*part*/, const std::stop_token& /*stop*/) override {
    return std::move(upload_);
  }
  void end_part(std::unique_ptr<Upload> upload, const Part& /*part*/) override {
    upload_ = std::move(upload);
  }
  bool records_crc() const override { return false; }

 private:
  std::unique_ptr<Upload>& upload_;
};

class FileDestination : public Destination {
 public:
  FileDestination(Location file, OutputOptions options)
      : file_(std::move(file)), options_(std::move(options)) {
    if (options_.mode == Mode::append || options_.mode == Mode::upsert) {
      throw Error(Cause::usage, "a single file can only be created or replaced",
                  "To append, write a dataset: end the destination in /.");
    }
    if (options_.split_rows || options_.split_size) {
      throw Error(Cause::usage, "a single file cannot be split", "To write parts, end the destination in /.");
    }
  }

  std::string describe() const override { return file_.url(); }

  bool can_start_over() const override { return !is_stream(file_.key) || file_.store->is_remote(); }

  void check(const std::stop_token& stop) override {
    const std::optional<ObjectInfo> existing = file_.store->stat(file_.key, stop);
    if (options_.mode == Mode::replace) return;
    if (existing && existing->size > 0) {
      throw Error(Cause::conflict, file_.url() + " already exists", "Pass --mode replace to overwrite it.");
    }
    precondition_ = Precondition::as_seen(existing);
  }

  void begin(const std::stop_token& stop) override {
    upload_ = file_.store->upload(file_.key, precondition_, stop);
  }

  std::unique_ptr<Writer> open(const Unit& /*unit*/, const Schema& schema, Tally& tally,
                               const std::stop_token& stop) override {
    const auto make_writer = [&](const Schema& written) {
      table_ = {.schema = written, .dialect = options_.dialect, .codec = options_.compression.codec};
      return make_part_writer(options_, written, std::make_unique<OnlyPart>(upload_), tally, stop);
    };
    if (!options_.audience) return make_writer(schema);
    return options_.audience->watch(make_writer, schema, options_.dialect, table_.profile, tally.losses);
  }

  void commit(const Plan& /*plan*/) override { upload_->commit(); }

 protected:
  Precondition precondition_;
  std::unique_ptr<Upload> upload_;
  Manifest table_;

 private:
  Location file_;
  OutputOptions options_;
};

class HeldFileDestination final : public FileDestination {
 public:
  HeldFileDestination(Location file, OutputOptions options, Precondition precondition, HeldFile& held)
      : FileDestination(std::move(file), std::move(options)), held_(held) {
    precondition_ = std::move(precondition);
  }

  void check(const std::stop_token& /*stop*/) override {}
  void commit(const Plan& /*plan*/) override { held_ = {.upload = std::move(upload_), .table = table_}; }

 private:
  HeldFile& held_;
};

}  // namespace

std::unique_ptr<Destination> make_file_destination(Location file, OutputOptions options) {
  return std::make_unique<FileDestination>(std::move(file), std::move(options));
}

std::unique_ptr<Destination> make_held_file_destination(Location file, OutputOptions options,
                                                        Precondition precondition, HeldFile& held) {
  return std::make_unique<HeldFileDestination>(std::move(file), std::move(options), std::move(precondition),
                                               held);
}

}  // namespace tablehaul
