#include "pipeline/rejects.h"

#include <fmt/format.h>
#include <simdutf.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace tablehaul {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kRecordStart = "{\"file\":";

std::string to_json_line(const Reject& reject) {
  std::string base64(simdutf::base64_length_from_binary(reject.bytes.size()), '\0');
  simdutf::binary_to_base64(reject.bytes.data(), reject.bytes.size(), base64.data());
  const Json record{{"file", reject.file.empty() ? Json() : Json(reject.file)},
                    {reject.unit, reject.number},
                    {"column", reject.column.empty() ? Json() : Json(reject.column)},
                    {"reason", reject.reason},
                    {"text", reject.text},
                    {"bytes_base64", base64}};
  return record.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string Reject::place() const {
  return fmt::format("{}{}{} {}", file, file.empty() ? "" : ", ", unit, number);
}

Reject Reject::because_of(const RowProblem& problem) && {
  column = problem.column;
  reason = problem.reason;
  remedy = problem.remedy;
  return std::move(*this);
}

void Rejects::begin(bool may_replace, const std::stop_token& stop) {
  count_ = 0;
  if (!file_) return;
  const std::optional<ObjectInfo> existing = file_->store->stat(file_->key, stop);
  if (existing && existing->size > 0 && !may_replace && !style_.spell) {
    std::string start(std::min<uint64_t>(existing->size, kRecordStart.size()), '\0');
    file_->store->read(*existing, 0, start, stop);
    if (start != kRecordStart)
      throw Error(Cause::conflict, file_->url() + " already exists, and does not hold rejects",
                  "Give --rejects another path.");
  }
  upload_.reset();
  upload_ = file_->store->upload(file_->key, {}, stop);
}

void Rejects::add(const Reject& reject) {
  const std::string message =
      fmt::format("{}{}: {}", reject.place(),
                  reject.column.empty() ? "" : fmt::format(", column \"{}\"", reject.column), reject.reason);
  if (upload_) upload_->write(style_.spell ? style_.spell(reject) : to_json_line(reject));
  if (++count_ > limit_) {
    commit();
    if (style_.limit_option.empty()) throw Error(Cause::value, message, reject.remedy);
    if (limit_ == 0)
      throw Error(Cause::value, message,
                  fmt::format("{} To set such rows aside, pass {}.", reject.remedy, style_.limit_option));
    throw Error(Cause::value,
                fmt::format("{}; that is one more than {} {}", message, style_.limit_option, limit_),
                reject.remedy);
  }
  if (upload_ || count_ <= told_ || told_ > 10) return;
  told_ = count_;
  note_(told_ <= 10 ? "rejected " + message
                    : fmt::format("more rows are rejected; pass {} to keep them all", style_.file_option));
}

void Rejects::commit() {
  if (upload_) std::exchange(upload_, nullptr)->commit();
}

}  // namespace tablehaul
