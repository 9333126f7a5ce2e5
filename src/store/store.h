#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace tablehaul {

struct ObjectInfo {
  std::string key;
  uint64_t size = 0;
  std::string version;  // changes whenever the object does
};

// What must hold of a key at the moment an upload commits.
struct Precondition {
  enum class Kind : uint8_t { none, absent, unchanged };

  Kind kind = Kind::none;
  std::string version;

  static Precondition absent() { return {.kind = Kind::absent, .version = {}}; }

  // That the key is still as a `stat` found it, or still absent.
  static Precondition as_seen(const std::optional<ObjectInfo>& seen) {
    return seen ? Precondition{.kind = Kind::unchanged, .version = seen->version} : absent();
  }
};

// A commit whose answer was lost: the object may or may not have been written.
class CommitInDoubt : public Error {
 public:
  using Error::Error;
};

// An object being written. Nothing is visible until `commit`, and destroying it earlier leaves nothing.
class Upload {
 public:
  virtual ~Upload() = default;

  // Waits while the store is behind.
  virtual void write(std::string_view bytes) = 0;

  // Makes the whole object visible at once. A broken precondition is Cause::conflict, and after any failure
  // but CommitInDoubt the key is as it was. It may be called from another thread than `write`, after the last
  // one.
  virtual void commit() = 0;
};

enum class Depth : uint8_t { one, any };

// Where files live. Keys have / between their names. All calls are safe from any thread. Those that take a
// stop token give up when it fires; a call with an empty token is how a stopped run cleans up.
class Store {
 public:
  virtual ~Store() = default;

  // The key as the user would write it.
  virtual std::string url_of(std::string_view key) const = 0;

  // The same for every way of naming the key.
  virtual std::string canonical_url_of(const std::string& key) const { return url_of(key); }

  // Whether a request takes long enough to make several at once.
  virtual bool is_remote() const { return false; }

  // Every object below `folder`, which is empty or ends in /, sorted by key.
  virtual std::vector<ObjectInfo> list(const std::string& folder, const std::stop_token& stop,
                                       Depth depth) = 0;

  // The same at any depth, a page at a time and in no order, so that work on one can overlap the wait for the
  // next.
  using PageHandler = std::function<void(std::vector<ObjectInfo> page)>;
  virtual void list_pages(const std::string& folder, const std::stop_token& stop, const PageHandler& take) {
    take(list(folder, stop, Depth::any));
  }

  virtual std::optional<ObjectInfo> stat(const std::string& key, const std::stop_token& stop) = 0;

  // Fills `into` from `offset`. If the object is no longer that version, that is Cause::conflict.
  virtual void read(const ObjectInfo& object, uint64_t offset, std::span<char> into,
                    const std::stop_token& stop) = 0;

  virtual std::unique_ptr<Upload> upload(const std::string& key, Precondition precondition,
                                         const std::stop_token& stop) = 0;

  // Keys that do not exist are no error.
  virtual void remove(std::span<const std::string> keys) = 0;

  std::string read_whole(const ObjectInfo& object, const std::stop_token& stop) {
    std::string content(object.size, '\0');
    if (!content.empty()) read(object, 0, content, stop);
    return content;
  }

  void write_whole(const std::string& key, std::string_view content, Precondition precondition,
                   const std::stop_token& stop) {
    const std::unique_ptr<Upload> object = upload(key, std::move(precondition), stop);
    object->write(content);
    object->commit();
  }
};

// Warehouses skip such names, so they are bookkeeping and not data.
inline bool is_hidden(std::string_view name) { return name.starts_with('_') || name.starts_with('.'); }

inline bool has_hidden_name(std::string_view path) {
  return is_hidden(path) || path.contains("/_") || path.contains("/.");
}

// Empty, or ending in /.
inline std::string folder_of(const std::string& key) { return key.substr(0, key.rfind('/') + 1); }

inline std::string last_name_in(std::string path) {
  if (path.ends_with('/')) path.pop_back();
  return path.substr(folder_of(path).size());
}

// What a local file is called while it is written, where it must have a name.
inline constexpr std::string_view kTemporaryPrefix = "_tablehaul-";

// A key in a store. It names a folder if it is empty or ends in /.
struct Location {
  std::shared_ptr<Store> store;
  std::string key;

  bool is_folder() const { return key.empty() || key.ends_with('/'); }
  std::string url() const { return store->url_of(key); }
  std::string canonical_url() const { return store->canonical_url_of(key); }
  Location operator/(std::string_view name) const { return {.store = store, .key = key + std::string(name)}; }
};

}  // namespace tablehaul
