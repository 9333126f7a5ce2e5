#include "job/journal.h"

#include "base/system.h"

namespace tablehaul {
namespace {

constexpr std::string_view kExtension = ".json";
constexpr size_t kReadsAtOnce = 16;

class StoreJournal final : public Journal {
 public:
  StoreJournal(Location start, std::stop_token stop)
      : start_(std::move(start)), store_(*start_.store), stop_(std::move(stop)) {}

  std::optional<std::string> read(const std::string& name) override {
    const std::optional<ObjectInfo> object = store_.stat(key_of(name), stop_);
    return object ? std::optional(store_.read_whole(*object, stop_)) : std::nullopt;
  }

  std::map<std::string, std::string> read_all(const std::string& prefix, bool wants_texts) override {
    std::vector<ObjectInfo> objects = store_.list(folder_of(start_.key), stop_, Depth::one);
    std::erase_if(objects, [&](const ObjectInfo& object) {
      return !object.key.starts_with(start_.key + prefix) || !object.key.ends_with(kExtension);
    });
    std::vector<std::string> texts(objects.size());
    for_each_at_once(wants_texts ? objects.size() : 0, store_.is_remote() ? kReadsAtOnce : 1,
                     [&](size_t index) { texts[index] = store_.read_whole(objects[index], stop_); });
    std::map<std::string, std::string> records;
    for (size_t index = 0; const ObjectInfo& object : objects)
      records[object.key.substr(start_.key.size(), object.key.size() - start_.key.size() -
                                                       kExtension.size())] = std::move(texts[index++]);
    return records;
  }

  bool create(const std::string& name, const std::string& text) override {
    try {
      store_.write_whole(key_of(name), text, Precondition::absent(), stop_);
      return true;
    } catch (const Error& failure) {
      if (failure.cause() != Cause::conflict) throw;
      return read(name) == text;  // a request that was sent twice meets itself
    }
  }

  void write(const std::string& name, const std::string& text) override {
    store_.write_whole(key_of(name), text, {}, stop_);
  }

  void remove(const std::vector<std::string>& names) override {
    std::vector<std::string> keys;
    for (const std::string& name : names) keys.push_back(key_of(name));
    store_.remove(keys);
  }

 private:
  std::string key_of(const std::string& name) const { return start_.key + name + std::string(kExtension); }

  Location start_;
  Store& store_;
  std::stop_token stop_;
};

}  // namespace

std::unique_ptr<Journal> make_store_journal(Location start, std::stop_token stop) {
  return std::make_unique<StoreJournal>(std::move(start), std::move(stop));
}

}  // namespace tablehaul
