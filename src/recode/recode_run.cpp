#include "recode/recode_run.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "base/system.h"
#include "base/url.h"

namespace tablehaul::recode {
namespace {

// Enough to keep a network busy, whatever the cores.
constexpr unsigned kRemoteFilesAtOnce = 8;
constexpr size_t kRecordsAtOnce = 16;

uint64_t size_of(const Item& item) { return item.source.object ? item.source.object->size : 0; }

class Run {
 public:
  Run(const TreePlan& plan, const Journal& journal, const Recoder& recoder, const RunOptions& options,
      RecodeTally& tally, const std::stop_token& stop)
      : plan_(plan),
        journal_(journal),
        recoder_(recoder),
        options_(options),
        tally_(tally),
        stop_(stop),
        outcomes_(plan.items.size()),
        twins_(plan.items.size()) {}

  std::vector<Outcome> run() && {
    const size_t count = plan_.items.size();
    for_each_at_once(count, journal_.files().empty() ? 1 : kRecordsAtOnce,
                     [&](size_t index) { attempt(index, [&] { decide(index); }); });
    std::vector<size_t> waiting;
    for (size_t index = 0; index < count; ++index) {
      if (outcomes_[index].state == Outcome::State::written && !options_.is_dry) waiting.push_back(index);
    }
    std::ranges::stable_sort(waiting, std::greater(),
                             [&](size_t index) { return size_of(plan_.items[index]); });
    if (!options_.is_shared) remove_temporaries(waiting);

    // A file gets the share of the threads that it has of the bytes that are left, so the last ones still use
    // every core.
    std::vector<uint64_t> bytes_left(waiting.size() + 1);
    for (size_t turn = waiting.size(); turn-- > 0;)
      bytes_left[turn] = bytes_left[turn + 1] + size_of(plan_.items[waiting[turn]]) + 1;
    tally_.files_left = waiting.size();
    tally_.bytes_to_read = bytes_left.front() - waiting.size();
    const size_t at_once = std::clamp<size_t>(waiting.size(), 1, files_at_once());
    for_each_at_once(waiting.size(), at_once, [&](size_t turn) {
      const uint64_t threads = options_.budget.threads;
      const uint64_t share =
          (threads * (size_of(plan_.items[waiting[turn]]) + 1) + bytes_left[turn] - 1) / bytes_left[turn];
      const MemoryBudget budget{.total = options_.budget.total / at_once,
                                .threads = static_cast<unsigned>(std::max(share, threads / at_once))};
      attempt(waiting[turn], [&] { convert(waiting[turn], budget); });
      --tally_.files_left;
    });
    return std::move(outcomes_);
  }

 private:
  size_t files_at_once() const {
    const Item& first = plan_.items.front();
    const bool is_remote = first.source.location.store->is_remote() || first.destination.store->is_remote();
    const size_t wanted = options_.files_at_once.value_or(
        std::max(options_.budget.threads, is_remote ? kRemoteFilesAtOnce : 1));
    // Each holds a part of an upload, and the ring needs room for a chunk.
    return std::clamp<size_t>(options_.budget.total / (is_remote ? 64 * kMiB : 24 * kMiB), 1, wanted);
  }

  void attempt(size_t index, const std::function<void()>& action) {
    throw_if_stopped(stop_);
    try {
      action();
    } catch (const Error& failure) {
      throw_if_stopped(stop_);
      const std::string name = plan_.items[index].source.name();
      const bool is_named = std::string_view(failure.what()).contains(name) || !plan_.root;
      const Error named(
          failure.cause(), is_named ? failure.what() : fmt::format("{}: {}", name, failure.what()),
          failure.remedy(), failure.retry_may_help() ? Error::Retry::may_help : Error::Retry::never);
      outcomes_[index] = {.failure = named};
      const std::scoped_lock lock(mutex_);
      options_.on_failure(named);
    }
  }

  void refuse(const std::string& path, std::string_view why) const {
    if (options_.replaces) return;
    const std::string url = plan_.root ? (*plan_.root / path).url() : plan_.items.front().destination.url();
    throw Error(Cause::conflict, fmt::format("{} already exists{}", url, why),
                "Pass --mode replace to overwrite it.");
  }

  // The same source under another compression would be loaded along with the new file.
  void find_twins(size_t index) {
    const Item& item = plan_.items[index];
    for (const Codec codec : {Codec::none, Codec::gzip, Codec::zstd}) {
      const std::string path = unpacked_name(item.path) + std::string(extension_of(codec));
      const std::optional<ObjectInfo> twin = path == item.path ? std::nullopt : journal_.file_at(path);
      const std::optional<Record> record = twin ? journal_.read(path, stop_) : std::nullopt;
      if (!twin || !record || record->source != outcomes_[index].record.source) continue;
      refuse(path, ", from the same source but with other compression");
      twins_[index].push_back(twin->key);
    }
  }

  void decide(size_t index) {
    const Item& item = plan_.items[index];
    const std::optional<ObjectInfo> file = journal_.file_at(item.path);
    Outcome& outcome = outcomes_[index] = {
        .state = Outcome::State::written,
        .record = {
            .source = percent_encode_beyond_ascii(item.source.location.canonical_url()),
            .source_version = item.source.object ? item.source.object->version : "",
            .settings = percent_encode_beyond_ascii(fmt::format("{}, compression {}", recoder_.settings(item),
                                                                item.codec ? name_of(*item.codec) : "kept")),
            .replaced_version = file ? file->version : ""}};
    find_twins(index);
    if (!file) return;
    const std::optional<Record> earlier = journal_.read(item.path, stop_);
    if (!earlier) {
      if (file->size > 0) refuse(item.path, "");
      return;
    }
    if (file->version == earlier->replaced_version)
      return;  // a run that was to replace it did not get that far
    if (file->size != earlier->size) return refuse(item.path, ", and has changed since it was written");
    if (earlier->source != outcome.record.source) return refuse(item.path, ", from another source");
    if (earlier->settings != outcome.record.settings)
      return refuse(item.path, ", written with other options");
    if (earlier->source_version == outcome.record.source_version)
      outcome = {.state = Outcome::State::skipped, .record = *earlier};
  }

  // What a killed run leaves where files cannot be written without a name.
  void remove_temporaries(const std::vector<size_t>& waiting) const {
    std::set<std::string> folders;
    for (const size_t index : waiting) folders.insert(folder_of(plan_.items[index].path));
    std::vector<std::string> keys;
    for (const auto& [path, file] : journal_.files()) {
      const std::string folder = folder_of(path);
      if (folders.contains(folder) && path.substr(folder.size()).starts_with(kTemporaryPrefix) &&
          path.ends_with(".tmp"))
        keys.push_back(file.key);
    }
    if (plan_.root) plan_.root->store->remove(keys);
  }

  void convert(size_t index, const MemoryBudget& budget) {
    const Item& item = plan_.items[index];
    Record& record = outcomes_[index].record;
    Tally own;
    own.losses.allow_as(tally_.losses);
    HeldFile file =
        recoder_.convert(item, {.precondition = Precondition::as_seen(journal_.file_at(item.path)),
                                .budget = budget,
                                .tally = own,
                                .bytes_read = tally_.bytes_read,
                                .stop = stop_});
    record.size = own.bytes;
    record.table = std::move(file.table);
    for (size_t loss = 0; loss < kLossNames.size(); ++loss)
      record.changed += own.losses.count(static_cast<Loss>(loss));
    item.destination.store->remove(twins_[index]);
    journal_.write(item.path, record, stop_);
    file.upload->commit();
    own.losses.move_counts_to(tally_.losses);
    // In S3, the same bytes have the same version, so the file would never look replaced.
    if (!std::exchange(record.replaced_version, "").empty()) journal_.write(item.path, record, stop_);
  }

  const TreePlan& plan_;
  const Journal& journal_;
  const Recoder& recoder_;
  const RunOptions& options_;
  RecodeTally& tally_;
  const std::stop_token& stop_;
  std::vector<Outcome> outcomes_;
  std::vector<std::vector<std::string>> twins_;  // keys, for each item
  std::mutex mutex_;                             // so that failures are told one at a time
};

}  // namespace

std::vector<Outcome> run_recode(const TreePlan& plan, const Journal& journal, const Recoder& recoder,
                                const RunOptions& options, RecodeTally& tally, const std::stop_token& stop) {
  if (plan.items.empty()) return {};
  return Run(plan, journal, recoder, options, tally, stop).run();
}

}  // namespace tablehaul::recode
