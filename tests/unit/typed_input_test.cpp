// Sizes, names and endpoints as people type them.

#include "base/quantity.h"
#include "base/url.h"
#include "db/mssql/settings.h"
#include "db/selection.h"
#include "support.h"

namespace tablehaul {
namespace {

using testing::ElementsAre;

TEST(Quantity, CountsAndSizes) {
  EXPECT_EQ(parse_count("10M"), 10'000'000U);
  EXPECT_EQ(parse_count("2.5k"), 2'500U);
  EXPECT_EQ(parse_count("1,000,000"), 1'000'000U);
  EXPECT_EQ(parse_size("1MB"), 1'000'000U);
  EXPECT_EQ(parse_size("1.5 GiB"), 3 * kGiB / 2);
  EXPECT_EQ(parse_size("64m"), 64 * kMiB);
  for (const char* wrong :
       {"", "0", "-1", "1.5", "1,5M", "10MB", "M", "1e99", "9999999T", "1.2.3", "1.000"}) {
    EXPECT_EQ(cause_of([&] { parse_count(wrong); }), Cause::usage) << wrong;
  }
  EXPECT_EQ(format_size(999'999), "1.0 MB");
}

TEST(Names, SplitAtSeparatorsOutsideQuotes) {
  EXPECT_THAT(split_names("[a.b] . \"c\"\"d\".`e`", '.'), ElementsAre("a.b", "c\"d", "e"));
  EXPECT_THAT(split_names("sales..orders", '.'), ElementsAre("sales", "", "orders"));
  for (const char* wrong : {"", "a,", "a,,b", "[a", "[a]b"}) {
    EXPECT_EQ(cause_of([&] { split_names(wrong, ','); }), Cause::usage) << wrong;
  }
}

TEST(Endpoint, EachFormNamesTheSameServer) {
  for (const char* endpoint : {
           "mssql://etl@db1\\SALES:1500/dw?encrypt=strict",
           "MSSQL://etl@db1%5CSALES,1500/dw?Encrypt=Strict",
           "jdbc:sqlserver://db1\\SALES:1500;databaseName=dw;user=etl;encrypt=strict",
           "jdbc:sqlserver://"
           ";serverName=db1;instanceName=SALES;portNumber=1500;database=dw;user=etl;encrypt=strict;",
           "Data Source = tcp:db1\\SALES, 1500; Initial Catalog='dw'; User Id=etl; Encrypt=Strict; "
           "Pooling=false",
       }) {
    ASSERT_TRUE(mssql::is_endpoint(endpoint)) << endpoint;
    const mssql::Settings settings = mssql::parse_endpoint(endpoint);
    EXPECT_EQ(settings.describe(), "mssql://etl@db1\\SALES:1500/dw");
    EXPECT_EQ(settings.encrypt, mssql::Encrypt::strict);
  }
  EXPECT_EQ(mssql::parse_endpoint("mssql://[::1]:1500").describe(), "mssql://[::1]:1500/");
  EXPECT_EQ(mssql::parse_endpoint("mssql://db1/dw?user=me@corp").user, "me@corp");
  EXPECT_EQ(mssql::parse_endpoint("Server=db1;Integrated Security=SSPI").authentication,
            mssql::Authentication::kerberos);
}

TEST(Endpoint, FoldersWithEqualsSignsAreNotConnectionStrings) {
  for (const char* path : {"server=db1/", "server=db1/day=3/a.csv", "out/server=db1/"}) {
    EXPECT_FALSE(mssql::is_endpoint(path)) << path;
  }
}

TEST(Endpoint, DefaultsAreSafeAndUnknownSettingsAreRefused) {
  const mssql::Settings settings = mssql::parse_endpoint("Server=db1");
  EXPECT_EQ(settings.encrypt, mssql::Encrypt::mandatory);
  EXPECT_FALSE(settings.trust_server_certificate);
  for (const char* wrong : {"mssql://db1?encrpyt=strict", "mssql://db1?encrypt=maybe", "mssql:///dw",
                            "Server=np:db1", "Server=a;b"}) {
    EXPECT_EQ(cause_of([&] { mssql::parse_endpoint(wrong); }), Cause::usage) << wrong;
  }
}

TEST(Endpoint, SecretsAreMasked) {
  EXPECT_EQ(mask_secrets("mssql://etl:a@b@db1:1433/dw"), "mssql://etl:***@db1:1433/dw");
  EXPECT_EQ(mask_secrets("Server=a;PWD ={x;y}"), "Server=a;PWD =*****");
  EXPECT_EQ(mask_secrets("mssql://etl@db1:1433/dw"), "mssql://etl@db1:1433/dw");
}

}  // namespace
}  // namespace tablehaul
