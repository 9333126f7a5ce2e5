#include "dataset/run_parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <future>

#include "dataset/audience.h"
#include "dataset/part_writer.h"

namespace tablehaul {

// Names one unit's parts, and commits a few at a time while the next is written.
class RunParts::OfUnit final : public PartTarget {
 public:
  OfUnit(RunParts& all, size_t unit) : all_(all), unit_(unit) {}

  std::unique_ptr<Upload> begin_part(Part& part, const std::stop_token& stop) override {
    const OutputOptions& options = all_.options_;
    part.path =
        fmt::format("{}{}-{:05}-{}{:06}{}{}", kPartPrefix, all_.run_, unit_, all_.attempt_, count_++,
                    options.dialect.extension(),
                    options.dialect.format == "parquet" ? "" : extension_of(options.compression.codec));
    const Location file = all_.folder_ / part.path;
    {
      const std::scoped_lock lock(all_.mutex_);
      all_.begun_.push_back(file.key);
      if (options.audience)
        options.audience->check_file_count(all_.manifest_.parts.size() + all_.begun_.size());
    }
    return file.store->upload(file.key, {}, stop);
  }

  void end_part(std::unique_ptr<Upload> upload, const Part& part) override {
    committing_.push_back(std::async(std::launch::async, [owned = std::move(upload)] { owned->commit(); }));
    wait_until_at_most(8);
    const std::scoped_lock lock(all_.mutex_);
    all_.ended_.push_back(part);
  }

  void finish() override { wait_until_at_most(0); }

 private:
  void wait_until_at_most(size_t count) {
    const auto oldest_is_done = [&] {
      return committing_.front().wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    for (; !committing_.empty() && (committing_.size() > count || oldest_is_done());
         committing_.pop_front()) {
      committing_.front().get();
    }
  }

  RunParts& all_;
  size_t unit_;
  size_t count_ = 0;
  std::deque<std::future<void>> committing_;
};

RunParts::RunParts(Location folder, OutputOptions options, std::string run, std::string attempt,
                   Manifest& manifest)
    : folder_(std::move(folder)),
      options_(std::move(options)),
      run_(std::move(run)),
      attempt_(std::move(attempt)),
      manifest_(manifest) {}

std::unique_ptr<Writer> RunParts::open(size_t unit, const Schema& schema, Tally& tally,
                                       const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  losses_ = &tally.losses;
  const auto make_writer = [&](const Schema& written) {
    manifest_.add_schema(written, folder_.url());
    return make_part_writer(options_, written, std::make_unique<OfUnit>(*this, unit), tally, stop);
  };
  if (!options_.audience) return make_writer(schema);
  options_.audience->choose_split(tally.estimated_rows, schema.size(), options_);
  return options_.audience->watch(make_writer, schema, options_.dialect, manifest_.profile, tally.losses);
}

void RunParts::list(const std::string& consistency) {
  std::ranges::sort(ended_, {}, &Part::path);
  manifest_.add_parts(ended_, consistency);
  for (size_t loss = 0; losses_ != nullptr && loss < kLossNames.size(); ++loss)
    manifest_.losses.at(loss) += losses_->count(static_cast<Loss>(loss));
}

void RunParts::remove() const { folder_.store->remove(begun_); }

}  // namespace tablehaul
