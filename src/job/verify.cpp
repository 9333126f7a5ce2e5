#include "job/verify.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <mutex>
#include <numeric>

#include "base/system.h"
#include "db/load/column_match.h"
#include "db/load/table_planner.h"
#include "job/copy_lane.h"
#include "table/column_text.h"
#include "table/value_hash.h"

namespace tablehaul {
namespace {

constexpr size_t kBuckets = 16'384;
constexpr size_t kMostValuesKept = 500'000;
constexpr size_t kMostRowsShown = 10;

// Whatever looks at each batch of one lane.
using Visit = std::function<void(const Batch&)>;

class Visitor final : public Writer {
 public:
  explicit Visitor(std::function<Visit()> make_visit) : make_visit_(std::move(make_visit)) {}

  std::unique_ptr<Encoder> make_encoder() override { return std::make_unique<Lane>(make_visit_()); }
  void finish() override {}

 private:
  struct Lane final : Encoder {
    explicit Lane(Visit given) : visit(std::move(given)) {}
    bool add(const Batch& batch, std::vector<RowProblem>& /*problems*/) override {
      visit(batch);
      return true;
    }
    void seal() override {}
    void write() override {}

    Visit visit;
  };

  std::function<Visit()> make_visit_;
};

// One reading of a source.
class Pass {
 public:
  Pass(Source& source, const std::stop_token& stop) : stop_(stop) {
    const Plan plan = source.plan(stop);
    source.settle_schema(stop);
    reader_ = source.open(plan.units.front(), stop_.source.get_token());
  }

  const Schema& schema() const { return reader_->schema(); }

  void run(MemoryBudget budget, std::function<Visit()> make_visit) {
    Visitor visitor(std::move(make_visit));
    Rejects none;
    const RecordRules no_rules;
    Tally tally;
    budget.columns = schema().size();
    run_ring(
        budget,
        [&] {
          return make_copy_lane(*reader_, {no_rules, schema(), false, false}, visitor, budget.chunk(), none,
                                tally);
        },
        stop_.source);
  }

 private:
  ChildStop stop_;
  std::unique_ptr<Reader> reader_;
};

struct Pair {
  std::string name;
  std::array<size_t, 2> index;  // in the source and the destination
  Type type;
  bool is_key = false;
};

struct Digest {
  uint64_t rows = 0;
  std::vector<uint64_t> columns;
  std::vector<uint64_t> buckets;
  std::vector<uint64_t> bucket_rows;
};

// A row in a bucket that differs.
struct KeptRow {
  std::vector<uint64_t> hashes;
  std::vector<std::string> shown;
};

// For one lane of one side.
class RowHasher {
 public:
  RowHasher(const std::vector<Pair>& pairs, const Schema& schema, size_t side) : pairs_(pairs), side_(side) {
    for (const Pair& pair : pairs) hashers_.emplace_back(schema[pair.index.at(side)], pair.type);
    values.resize(pairs.size());
  }

  void hash(const Batch& batch) {
    rows.assign(batch.rows, 0);
    keys.assign(batch.rows, 0);
    for (size_t index = 0; const Pair& pair : pairs_) {
      values[index] = hashers_[index].hash(batch.columns[pair.index.at(side_)]);
      add_to_rows(values[index], rows);
      if (pair.is_key) add_to_rows(values[index], keys);
      ++index;
    }
  }

  std::vector<std::span<const uint64_t>> values;
  std::vector<uint64_t> rows;
  std::vector<uint64_t> keys;

 private:
  const std::vector<Pair>& pairs_;
  size_t side_;
  std::vector<ValueHasher> hashers_;
};

class Comparer {
 public:
  Comparer(const Comparison& comparison, const std::stop_token& stop) : given_(comparison), stop_(stop) {}

  Verdict run() && {
    open();
    pair_columns();
    read_both([&](size_t side) { return digesting(side); });
    verdict_.source_rows = digests_[0].rows;
    verdict_.destination_rows = digests_[1].rows;
    verdict_.columns = pairs_.size();
    if (digests_[0].rows != digests_[1].rows)
      find(fmt::format("the source has {}, and the destination {}", format_count(digests_[0].rows, "row"),
                       format_count(digests_[1].rows)));
    if (digests_[0].buckets == digests_[1].buckets) return std::move(verdict_);
    for (size_t index = 0; index < pairs_.size(); ++index) {
      if (digests_[0].columns[index] != digests_[1].columns[index])
        verdict_.differing_columns.push_back(pairs_[index].name);
    }
    if (digests_[0].rows == digests_[1].rows)
      find(verdict_.differing_columns.empty()
               ? "each column has the same values, but in other rows"
               : fmt::format("the values differ in \"{}\"", fmt::join(verdict_.differing_columns, "\", \"")));
    given_.key.empty() ? find("the range is the whole table; with --key, the rows would be named")
                       : find_rows();
    return std::move(verdict_);
  }

 private:
  void find(std::string finding) { verdict_.findings.push_back(std::move(finding)); }

  void open() {
    for (size_t side = 0; side < 2; ++side) {
      passes_.at(side).reset();
      sources_.at(side) = (side == 0 ? given_.source : given_.destination)(none_);
      passes_.at(side) = std::make_unique<Pass>(*sources_.at(side), stop_.source.get_token());
    }
  }

  void pair_columns() {
    const Schema& ours = passes_[0]->schema();
    const Schema& theirs = passes_[1]->schema();
    std::array<std::vector<std::string>, 2> names;
    for (const Field& field : ours) names[0].push_back(field.name);
    for (const Field& field : theirs) names[1].push_back(field.name);
    const std::vector<size_t> copied = loading::loaded_fields_of(ours, given_.naming);
    const auto is_unnamed = [](const Schema& schema) {
      return !schema.empty() && schema.back().name == fmt::format("column{}", schema.size());
    };
    const bool goes_by_place = copied.size() == theirs.size() && (is_unnamed(ours) || is_unnamed(theirs));
    for (size_t place = 0; const size_t index : copied) {
      const std::optional<size_t> match =
          goes_by_place ? place++
                        : find_name(names[1], loading::column_name_for(ours[index].name, given_.naming));
      if (match)
        pairs_.push_back({.name = ours[index].name,
                          .index = {index, *match},
                          .type = type_to_compare(ours[index].type, theirs[*match].type)});
      // A file of no records may have no names either.
      if (!match && !theirs.empty())
        find(fmt::format("the destination has no column \"{}\"",
                         verdict_.differing_columns.emplace_back(ours[index].name)));
    }
    for (const std::string& name : given_.key) {
      const std::optional<size_t> index = find_name(names[0], name);
      if (!index) throw Error(Cause::usage, fmt::format("the source has no column \"{}\" for --key", name));
      for (Pair& pair : pairs_) pair.is_key |= pair.index[0] == index;
    }
  }

  void read_both(const std::function<Visit(size_t side)>& make_visit) {
    std::exception_ptr failure;
    for_each_at_once(2, 2, [&](size_t side) {
      try {
        passes_.at(side)->run({.total = given_.budget.total / 2, .threads = given_.budget.threads},
                              [&] { return make_visit(side); });
      } catch (...) {
        if (const std::scoped_lock lock(mutex_); !failure) failure = std::current_exception();
        stop_.source.request_stop();
      }
    });
    if (failure) std::rethrow_exception(failure);
  }

  Visit digesting(size_t side) {
    Digest& digest = digests_.at(side);
    const std::scoped_lock first(mutex_);
    digest.columns.resize(pairs_.size());
    digest.buckets.resize(given_.key.empty() ? 1 : kBuckets);
    digest.bucket_rows.resize(digest.buckets.size());
    return [this, &digest, hasher = std::make_shared<RowHasher>(pairs_, passes_.at(side)->schema(), side)](
               const Batch& batch) {
      hasher->hash(batch);
      std::vector<uint64_t> sums;
      for (const std::span<const uint64_t> values : hasher->values)
        sums.push_back(std::reduce(values.begin(), values.end()));
      const std::scoped_lock lock(mutex_);
      digest.rows += batch.rows;
      std::ranges::transform(digest.columns, sums, digest.columns.begin(), std::plus());
      if (given_.key.empty()) {
        digest.buckets[0] += std::reduce(hasher->rows.begin(), hasher->rows.end());
        return;
      }
      for (size_t row = 0; row < batch.rows; ++row) {
        digest.buckets[hasher->keys[row] % kBuckets] += hasher->rows[row];
        ++digest.bucket_rows[hasher->keys[row] % kBuckets];
      }
    };
  }

  void find_rows() {
    std::vector<bool> is_wanted(kBuckets);
    bool sees_all = true;
    for (size_t bucket = 0, rows = 0; bucket < kBuckets; ++bucket) {
      if (digests_[0].buckets[bucket] == digests_[1].buckets[bucket]) continue;
      sees_all &= is_wanted[bucket] = rows * pairs_.size() < kMostValuesKept;
      rows += digests_[0].bucket_rows[bucket] + digests_[1].bucket_rows[bucket];
    }
    open();
    read_both([&](size_t side) -> Visit {
      return [&, side, hasher = std::make_shared<RowHasher>(pairs_, passes_.at(side)->schema(), side)](
                 const Batch& batch) {
        hasher->hash(batch);
        for (size_t row = 0; row < batch.rows; ++row) {
          if (is_wanted[hasher->keys[row] % kBuckets]) keep(batch, *hasher, row, side);
        }
      };
    });
    std::vector<std::pair<std::string, std::string>> differences;  // the key, and what is wrong with it
    for (auto& [hash, sides] : kept_) {
      if (std::optional<std::string> difference = describe(sides))
        differences.emplace_back(key_of((sides[0].empty() ? sides[1] : sides[0]).front()),
                                 *std::move(difference));
    }
    if (differences.empty()) return find("a second reading found no such rows, so one side is changing");
    // Numbers that lead a key sort by their value.
    std::ranges::sort(differences, {}, [](const auto& found) {
      const double number = std::strtod(found.first.c_str(), nullptr);
      return std::pair(std::isnan(number) ? 0 : number, std::string_view(found.first));
    });
    find(fmt::format("{}{}, in the range of {} from {} to {}:",
                     sees_all ? "they differ in " : "too many differ to hold them all; a sample has ",
                     format_count(differences.size(), "row"), fmt::join(given_.key, ", "),
                     differences.front().first, differences.back().first));
    for (const auto& [key, difference] :
         std::span(differences).first(std::min(differences.size(), kMostRowsShown)))
      find(fmt::format("  {}: {}", key, difference));
  }

  void keep(const Batch& batch, const RowHasher& hasher, size_t row, size_t side) {
    KeptRow kept;
    for (size_t index = 0; const Pair& pair : pairs_) {
      const Column& column = batch.columns[pair.index.at(side)];
      kept.hashes.push_back(hasher.values[index++][row]);
      kept.shown.push_back(column.is_null(row) ? "NULL"
                           : pair.is_key       ? excerpt(text_at(column, row))
                                               : "'" + excerpt(text_at(column, row)) + "'");
    }
    const std::scoped_lock lock(mutex_);
    // A key that many rows have must not fill the memory.
    if (std::vector<KeptRow>& rows = kept_[hasher.keys[row]].at(side); rows.size() < kMostRowsShown)
      rows.push_back(std::move(kept));
  }

  std::string key_of(const KeptRow& row) const {
    std::vector<std::string> values;
    for (size_t index = 0; index < pairs_.size(); ++index) {
      if (pairs_[index].is_key) values.push_back(row.shown[index]);
    }
    return fmt::to_string(fmt::join(values, ", "));
  }

  std::optional<std::string> describe(std::array<std::vector<KeptRow>, 2>& sides) const {
    if (sides[0].empty() || sides[1].empty())
      return sides[0].empty() ? "only in the destination" : "only in the source";
    if (sides[0].size() != sides[1].size())
      return fmt::format("{} in the source, and {} in the destination", format_count(sides[0].size(), "row"),
                         sides[1].size());
    for (std::vector<KeptRow>& rows : sides) std::ranges::sort(rows, {}, &KeptRow::hashes);
    for (size_t row = 0; row < sides[0].size(); ++row) {
      const auto& [ours, theirs] = std::tie(sides[0][row], sides[1][row]);
      const auto index =
          static_cast<size_t>(std::ranges::mismatch(ours.hashes, theirs.hashes).in1 - ours.hashes.begin());
      if (index < pairs_.size())
        return fmt::format("\"{}\" is {} in the source, and {} in the destination", pairs_[index].name,
                           ours.shown[index], theirs.shown[index]);
    }
    return std::nullopt;
  }

  const Comparison& given_;
  ChildStop stop_;
  Rejects none_;
  std::array<std::unique_ptr<Source>, 2> sources_;
  std::array<std::unique_ptr<Pass>, 2> passes_;
  std::vector<Pair> pairs_;
  Verdict verdict_;
  std::mutex mutex_;  // guards the rest
  std::array<Digest, 2> digests_;
  std::map<uint64_t, std::array<std::vector<KeptRow>, 2>> kept_;  // by the hash of their key
};

}  // namespace

Verdict compare_sources(const Comparison& comparison, const std::stop_token& stop) {
  return Comparer(comparison, stop).run();
}

uint64_t count_every_row(Source& source, const MemoryBudget& budget, const std::stop_token& stop) {
  std::atomic<uint64_t> rows{0};
  Pass(source, stop).run(budget, [&]() -> Visit { return [&](const Batch& batch) { rows += batch.rows; }; });
  return rows;
}

}  // namespace tablehaul
