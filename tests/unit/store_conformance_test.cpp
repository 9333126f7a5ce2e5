// What every store promises. tests/support/with_servers.py starts MinIO and Azurite, and proxies that inject
// faults.

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <future>

#include "base/quantity.h"
#include "base/system.h"
#include "store/azure/azure_store.h"
#include "store/local_store.h"
#include "store/part_pool.h"
#include "store/s3/s3_store.h"
#include "store/stream_store.h"
#include "support.h"

namespace tablehaul {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

std::string random_bytes(size_t size) {
  Random random(size);
  std::string bytes(size + 8, '\0');
  for (size_t i = 0; i < size; i += 8) store(&bytes[i], random.bits());
  return bytes.substr(0, size);
}

// Writing is all that a stream can do, so its tests are apart from those of stores that hold objects.
class AnyStore : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const bool is_faulty = GetParam().starts_with("faulty");
    const Patience patience{.silence = std::chrono::seconds(is_faulty ? 2 : 60)};
    const auto setting = [](const char* name) {
      EXPECT_TRUE(environment(name)) << "run this with make test";
      return environment(name).value_or("");
    };
    root = unique_id() + "/";
    if (GetParam().ends_with("s3")) {
      const S3Options options{.endpoint = is_faulty ? setting("TABLEHAUL_TEST_FAULTY_S3") : "",
                              .patience = patience};
      const std::string bucket = setting("TABLEHAUL_TEST_BUCKET");
      if (!HasFailure()) files = s3_module().make_store(bucket, options, 32 * kMiB);
    } else if (GetParam().ends_with("azure")) {
      const std::string account = setting(is_faulty ? "TABLEHAUL_TEST_FAULTY_AZURE" : "TABLEHAUL_TEST_AZURE");
      ::setenv("AZURE_STORAGE_CONNECTION_STRING", account.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
      if (!HasFailure())
        files = azure_module().make_store({.container = setting("TABLEHAUL_TEST_CONTAINER")}, patience,
                                          32 * kMiB);
    } else {
      files = GetParam() == "local" ? make_local_store() : make_stream_store();
      root = testing::TempDir() + "tablehaul-" + root;
    }
    ASSERT_TRUE(files);
  }

  void TearDown() override {
    if (files && !files->is_remote()) std::filesystem::remove_all(root);
  }

  // Uploads in pieces, and returns what a reader then gets.
  std::string round_trip(const std::string& name, std::string_view content) {
    std::future<std::string> piped;
    if (GetParam() == "stream") {
      std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
      ::mkfifo((root + name).c_str(), 0600);
      piped = std::async(std::launch::async,
                         [&] { return (std::ostringstream() << std::ifstream(root + name).rdbuf()).str(); });
    }
    const std::unique_ptr<Upload> upload = files->upload(root + name, {}, {});
    for (size_t start = 0; start < content.size(); start += 999'983)
      upload->write(content.substr(start, 999'983));
    upload->commit();
    return piped.valid() ? piped.get() : get(name);
  }

  void put(const std::string& name, std::string_view content, Precondition precondition = {}) {
    files->write_whole(root + name, content, std::move(precondition), {});
  }
  ObjectInfo find(const std::string& name) { return files->stat(root + name, {}).value_or(ObjectInfo{}); }
  std::string get(const std::string& name) { return files->read_whole(find(name), {}); }

  std::vector<std::string> names(const std::string& folder = "", Depth depth = Depth::any) {
    std::vector<std::string> found;
    for (const ObjectInfo& object : files->list(root + folder, {}, depth))
      found.push_back(object.key.substr(root.size()));
    return found;
  }

  std::shared_ptr<Store> files;
  std::string root;
};

class ObjectStore : public AnyStore {};

TEST_P(AnyStore, DeliversEveryByteAtSizesAroundAPart) {
  for (const size_t size : {size_t{0}, size_t{1}, 8 * kMiB, 8 * kMiB + 1, 40 * kMiB}) {
    const std::string content = random_bytes(size);
    EXPECT_TRUE(round_trip(std::to_string(size), content) == content) << size;
  }
}

TEST_P(AnyStore, KeepsAwkwardNames) {
  for (const std::string name : {"a b", "50%20+x", "é/表", "q?x=1&y#z", "a'\"<>", "back\\slash", "-"}) {
    if (name.contains('\\') && GetParam().ends_with("azure")) continue;  // which takes it for a /
    EXPECT_EQ(round_trip(name, name), name);
    if (GetParam() != "stream") {
      EXPECT_THAT(names(), testing::Contains(name));
    }
  }
}

TEST_P(ObjectStore, AnUploadIsInvisibleUntilCommittedAndLeavesNothingIfDropped) {
  put("old", "kept");
  for (const char* name : {"old", "new"}) {
    const std::unique_ptr<Upload> upload = files->upload(root + name, {}, {});
    upload->write(random_bytes(17 * kMiB));
    EXPECT_EQ(files->stat(root + "new", {}), std::nullopt);
  }
  EXPECT_THAT(names(), ElementsAre("old"));
  EXPECT_EQ(get("old"), "kept");
}

TEST_P(ObjectStore, PreconditionsDecideAtTheCommit) {
  for (const size_t size : {size_t{5}, 9 * kMiB}) {
    const std::string name = std::to_string(size);
    const std::unique_ptr<Upload> slower = files->upload(root + name, Precondition::absent(), {});
    slower->write(random_bytes(size));
    put(name, "first", Precondition::absent());
    EXPECT_EQ(cause_of([&] { slower->commit(); }), Cause::conflict);

    const Precondition unchanged = Precondition::as_seen(find(name));
    put(name, "second", unchanged);
    EXPECT_EQ(cause_of([&] { put(name, random_bytes(size), unchanged); }), Cause::conflict);
    EXPECT_EQ(get(name), "second");
  }
}

TEST_P(ObjectStore, ExactlyOneOfManyCreatorsWins) {
  std::vector<std::future<std::optional<Cause>>> rivals(8);
  for (auto& rival : rivals) {
    rival = std::async(std::launch::async,
                       [&] { return cause_of([&] { put("prize", "mine", Precondition::absent()); }); });
  }
  EXPECT_EQ(std::ranges::count_if(rivals, [](auto& rival) { return !rival.get(); }), 1);
}

TEST_P(ObjectStore, ARangeIsReadFromOneVersion) {
  put("a", "0123456789");
  const ObjectInfo first = find("a");
  std::string range(3, '\0');
  files->read(first, 4, range, {});
  EXPECT_EQ(range, "456");
  put("a", "abcdefghij");
  EXPECT_EQ(cause_of([&] { files->read(first, 4, range, {}); }), Cause::conflict);
}

TEST_P(ObjectStore, ListsOnlyTheFolderInOrderOverManyPages) {
  EXPECT_THAT(names("t1/"), IsEmpty());
  put("t10/other", "");
  std::vector<std::string> expected;
  for (int index = 0; index < 1010; ++index)
    expected.push_back(fmt::format("t1/{:02}/{}", index / 10, index % 10));
  for_each_at_once(expected.size(), 8, [&](size_t index) { put(expected[index], ""); });
  std::ranges::sort(expected);
  EXPECT_EQ(names("t1/"), expected);
  EXPECT_THAT(names("t1/", Depth::one), IsEmpty());
  EXPECT_THAT(names("t10/", Depth::one), ElementsAre("t10/other"));
  EXPECT_EQ(files->stat(root + "t1", {}), std::nullopt);

  for (std::string& name : expected) name.insert(0, root);
  expected.push_back(root + "never there");
  files->remove(expected);
  EXPECT_THAT(names(), ElementsAre("t10/other"));
}

std::string store_name(const testing::TestParamInfo<std::string>& test) { return test.param; }

INSTANTIATE_TEST_SUITE_P(Stores, AnyStore,
                         testing::Values("local", "s3", "faulty_s3", "azure", "faulty_azure", "stream"),
                         store_name);
INSTANTIATE_TEST_SUITE_P(Stores, ObjectStore,
                         testing::Values("local", "s3", "faulty_s3", "azure", "faulty_azure"), store_name);

TEST(PartSize, TenThousandPartsHoldTheLargestObjectAtAnyBudget) {
  for (const size_t memory : {16 * kMiB, 128 * kMiB, 64 * kGiB}) {
    size_t total = 0;
    for (size_t index = 0; index < 10'000; ++index) {
      const size_t size = part_size(index, memory, {.most = 10'000, .largest = 5 * kGiB});
      ASSERT_TRUE(size >= 5 * kMiB && size <= 5 * kGiB && (index >= 8'700 || 2 * size <= memory)) << index;
      total += size;
    }
    EXPECT_GE(total, 5 * kKiB * kGiB);
  }
}

}  // namespace
}  // namespace tablehaul
