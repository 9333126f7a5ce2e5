#include "job/watermark.h"

#include <fmt/format.h>

#include "base/quantity.h"
#include "table/value_hash.h"

namespace tablehaul {
namespace {

ValueHasher hasher_for(const Field& field, bool is_key) {
  ValueHasher hasher(field, type_to_compare(field.type, field.type));
  if (is_key) hasher.ignore_offsets();
  return hasher;
}

class TieChunk final : public Chunk {
 public:
  TieChunk(std::unique_ptr<Chunk> inner, const Schema& schema, size_t key, const std::vector<size_t>& hashed,
           const TablePlan& plan, Ties& ties)
      : inner_(std::move(inner)),
        key_(key),
        plan_(plan),
        ties_(ties),
        key_hasher_(hasher_for(schema[key], /*is_key=*/true)) {
    for (const size_t index : hashed)
      hashers_.emplace_back(index, hasher_for(schema[index], /*is_key=*/false));
  }

  std::optional<size_t> read(size_t target) override { return inner_->read(target); }

  bool decode(Batch& batch) override {
    const bool has_rows = inner_->decode(batch);
    std::ranges::move(std::exchange(inner_->rejected, {}), std::back_inserter(rejected));
    kept_rows_.clear();
    if (!has_rows) return false;
    const std::span<const uint64_t> keys = key_hasher_.hash(batch.columns[key_]);
    if (!std::ranges::contains(keys, plan_.to.value_hash) &&
        !std::ranges::contains(keys, plan_.from.value_hash))
      return true;
    std::vector<uint64_t> rows(batch.rows);
    for (auto& [index, hasher] : hashers_) add_to_rows(hasher.hash(batch.columns[index]), rows);
    std::vector<RowProblem> copied;
    const std::scoped_lock lock(ties_.mutex);
    for (size_t row = 0; row < batch.rows; ++row) {
      if (keys[row] == plan_.to.value_hash) found_.push_back(rows[row]);
      const auto earlier = ties_.unmet.find(rows[row]);
      if (earlier == ties_.unmet.end() || earlier->second == 0) continue;
      --earlier->second;
      met_.push_back(rows[row]);
      copied.push_back({.row = row});
    }
    if (!copied.empty()) kept_rows_ = remove_rows(batch, copied);
    return true;
  }

  void rewind() override {
    inner_->rewind();
    found_.clear();
    const std::scoped_lock lock(ties_.mutex);
    for (const uint64_t hash : std::exchange(met_, {})) ++ties_.unmet[hash];
  }

  void settle() override {
    inner_->settle();
    met_.clear();
    std::ranges::copy(std::exchange(found_, {}), std::back_inserter(ties_.found));
    check_tie_count(ties_.found.size(), plan_.to.column);
  }

  Reject origin_of(size_t row) const override {
    return inner_->origin_of(kept_rows_.empty() ? row : kept_rows_[row]);
  }

 private:
  std::unique_ptr<Chunk> inner_;
  size_t key_;
  const TablePlan& plan_;
  Ties& ties_;
  ValueHasher key_hasher_;
  std::vector<std::pair<size_t, ValueHasher>> hashers_;
  std::vector<size_t> kept_rows_;
  std::vector<uint64_t> met_;
  std::vector<uint64_t> found_;
};

class TieReader final : public Reader {
 public:
  TieReader(std::unique_ptr<Reader> inner, const TablePlan& plan, bool may_repeat, Ties& ties)
      : inner_(std::move(inner)), plan_(plan), ties_(ties) {
    std::vector<std::string> names;
    for (const Field& field : schema()) names.push_back(field.name);
    const std::optional<size_t> key = find_name(names, plan.to.column);
    if (!key)
      throw Error(Cause::usage, fmt::format("--columns must include the watermark, \"{}\"", plan.to.column));
    key_ = *key;
    const auto is_read = [&](const std::string& name) { return std::ranges::contains(names, name); };
    const bool has_key = !plan.to.key.empty() && std::ranges::all_of(plan.to.key, is_read);
    std::string columns;
    for (size_t index = 0; index < names.size(); ++index) {
      if (has_key && index != key_ && !std::ranges::contains(plan.to.key, names[index])) continue;
      hashed_.push_back(index);
      columns += fmt::format("{:?} {},", names[index],
                             name_of(type_to_compare(schema()[index].type, schema()[index].type)));
    }
    ties.columns = fingerprint(columns);
    if (!may_repeat && !plan.from.column.empty() && plan.from.columns != ties.columns)
      throw Error(
          Cause::conflict,
          "the source's columns have changed, so the rows at the watermark cannot be told from new ones",
          "Copy once with --mode upsert, or everything with --mode replace.");
    ties.found.clear();
    ties.unmet.clear();
    if (has_key && may_repeat) return;  // the rest of such a row may have changed
    for (const uint64_t hash : plan.from.ties) ++ties.unmet[hash];
  }

  const Schema& schema() const override { return inner_->schema(); }
  std::unique_ptr<Chunk> make_chunk(Losses& losses) override {
    return std::make_unique<TieChunk>(inner_->make_chunk(losses), schema(), key_, hashed_, plan_, ties_);
  }

 private:
  std::unique_ptr<Reader> inner_;
  const TablePlan& plan_;
  Ties& ties_;
  size_t key_ = 0;
  std::vector<size_t> hashed_;
};

class TieSource final : public Source {
 public:
  TieSource(std::unique_ptr<Source> inner, const TablePlan& plan, bool may_repeat, Ties& ties)
      : inner_(std::move(inner)), plan_(plan), may_repeat_(may_repeat), ties_(ties) {}

  std::string describe() const override { return inner_->describe(); }
  Plan plan(const std::stop_token& stop) override { return inner_->plan(stop); }
  std::unique_ptr<Reader> open(const Unit& unit, const std::stop_token& stop) override {
    return std::make_unique<TieReader>(inner_->open(unit, stop), plan_, may_repeat_, ties_);
  }

 private:
  std::unique_ptr<Source> inner_;
  const TablePlan& plan_;
  bool may_repeat_;
  Ties& ties_;
};

}  // namespace

std::unique_ptr<Source> without_copied_ties(std::unique_ptr<Source> source, const TablePlan& plan,
                                            bool may_repeat, Ties& ties) {
  return std::make_unique<TieSource>(std::move(source), plan, may_repeat, ties);
}

std::optional<uint64_t> hash_of_first_value(Source& source, const std::stop_token& stop) {
  const std::unique_ptr<Reader> reader = source.open(source.plan(stop).units.front(), stop);
  Losses none;
  Batch batch;
  const std::unique_ptr<Chunk> chunk = reader->make_chunk(none);
  if (!chunk->read(kKiB) || !chunk->decode(batch) || batch.rows == 0) return std::nullopt;
  return hasher_for(reader->schema().front(), /*is_key=*/true).hash(batch.columns.front()).front();
}

}  // namespace tablehaul
