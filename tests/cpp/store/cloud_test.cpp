#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "store/cloud/aws.hpp"
#include "store/cloud/azure.hpp"
#include "store/cloud/cloud.hpp"
#include "store/md5.hpp"
#include "store/schemes.hpp"
#include "store/sha256.hpp"

namespace zj::cloud_test {
namespace {

using testing::ElementsAre;

/// Signs a GET as in the examples of the Amazon S3 API Reference, "Signature Calculations for the
/// Authorization Header: Transferring Payload in a Single Chunk".
std::string example_authorization(const std::string& query) {
  Exchange exchange{.method = "GET",
                    .url = Url::parse("https://examplebucket.s3.amazonaws.com/?" + query)};
  const Credentials keys{.access_key = "AKIAIOSFODNN7EXAMPLE",
                         .secret_key = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"};
  sign_for_s3(exchange, to_hex(sha256("")), keys, "us-east-1", 1'369'353'600);
  return exchange.headers["authorization"];
}

TEST(Signature, MatchesAmazonsExamples) {
  const std::string start =
      "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request, "
      "SignedHeaders=host;x-amz-content-sha256;x-amz-date, Signature=";
  EXPECT_EQ(example_authorization("lifecycle"),
            start + "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
  for (const char* query : {"max-keys=2&prefix=J", "prefix=J&max-keys=2"}) {
    EXPECT_EQ(example_authorization(query),
              start + "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
  }
  EXPECT_EQ(to_hex(sha256("Welcome to Amazon S3.")),
            "44ce7dd67c959e0d3524ffac1771dfbba87d2b6b4b4e99e42034a8b803f8b072");
}

// Test case 6 of RFC 4231.
TEST(Signature, TakesASecretLongerThanAHashBlock) {
  EXPECT_EQ(to_hex(hmac_sha256(std::string(131, '\xaa'),
                               "Test Using Larger Than Block-Size Key - Hash Key First")),
            "60e431591ee0b67f0d8a26aacbf5b77f8e0bc6213728c5140546040f0ee37f54");
}

// From RFC 1321. The second needs another block for its length, and the third is over a block.
TEST(Md5, MatchesTheStandardsExamples) {
  const auto digest = [](std::string_view text) {
    return to_hex(
        as_text(decode_base64(md5_base64(bytes_of(text))).value_or(std::vector<std::uint8_t>())));
  };
  EXPECT_EQ(digest(""), "d41d8cd98f00b204e9800998ecf8427e");
  EXPECT_EQ(digest("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"),
            "d174ab98d277d9f5a5611c2c9f419d9f");
  EXPECT_EQ(digest("1234567890123456789012345678901234567890123456789012345678901234567890"
                   "1234567890"),
            "57edf4a22be3c955ac49da2e2107b67a");
}

// These are only spelled, and never contacted.
TEST(S3, HasTheAddressThatItsOptionsChoose) {
  const auto address = [](const std::string& options) {
    ::setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true", 1);  // NOLINT(concurrency-mt-unsafe)
    for (const char* name : {"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"}) {
      ::setenv(name, "/dev/null", 1);  // NOLINT(concurrency-mt-unsafe)
    }
    for (const char* name : {"AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_USE_FIPS_ENDPOINT",
                             "AWS_USE_DUALSTACK_ENDPOINT"}) {
      ::unsetenv(name);  // NOLINT(concurrency-mt-unsafe)
    }
    CloudSetup setup("s3", "s3://b/a", {.storage_options = R"({"anon": true)" + options + '}'});
    const Url url = connect_s3(setup)->address("r");
    return url.origin() + url.path;
  };
  EXPECT_EQ(address(""), "https://b.s3.r.amazonaws.com");
  EXPECT_EQ(address(R"(, "use_ssl": false, "addressing_style": "path")"),
            "http://s3.r.amazonaws.com/b");
  EXPECT_EQ(address(R"(, "use_fips_endpoint": true, "use_dualstack_endpoint": true)"),
            "https://b.s3-fips.dualstack.r.amazonaws.com");
  EXPECT_EQ(address(R"(, "config_kwargs": {"s3": {"use_accelerate_endpoint": true}})"),
            "https://b.s3-accelerate.amazonaws.com");
  EXPECT_EQ(address(R"(, "endpoint": "https://b.example", "virtual_hosted_style_request": true)"),
            "https://b.example");
}

constexpr std::string_view kListing = R"(<?xml version="1.0" encoding="UTF-8"?>
<ListBucketResult xmlns="http://s3.amazonaws.com/doc/2006-03-01/">
  <Contents xmlns=""><Key xml:space="preserve">a/ b&amp;c&#x20AC; </Key></Contents>
  <!-- <Contents><Key>a/comment</Key></Contents> -->
  <Contents><Key><![CDATA[a/<d>]]></Key></Contents>
  <CommonPrefixes xmlns=""><Prefix>a/e/</Prefix></CommonPrefixes>
  <IsTruncated xmlns="">true</IsTruncated>
  <NextContinuationToken xmlns="">1/2</NextContinuationToken>
</ListBucketResult>)";

TEST(Listing, ReadsElementsWithAttributes) {
  const ListingPage listing = parse_listing(kListing, "a/");
  EXPECT_THAT(listing.page.keys, ElementsAre(" b&c€ ", "<d>"));
  EXPECT_THAT(listing.page.prefixes, ElementsAre("e"));
  EXPECT_EQ(listing.next, "&continuation-token=1%2F2");
}

TEST(Listing, GivesEachKeyItsOwnTag) {
  const auto tags = [](const std::string& contents) {
    return parse_listing("<ListBucketResult>" + contents + "</ListBucketResult>", "a/").page.tags;
  };
  const std::string tagged =
      "<Contents><Key>b</Key><ETag>1</ETag></Contents>"
      "<Contents><ETag>2</ETag><Key>a/b</Key></Contents>";
  EXPECT_THAT(tags(tagged), ElementsAre("2"));
  EXPECT_THAT(tags("<Contents><Key>a/a</Key></Contents>" + tagged), ElementsAre("", ""));
  const ListingPage blobs = parse_blob_listing(
      "<EnumerationResults><Blobs><BlobPrefix><Name>a/d/</Name></BlobPrefix>"
      "<Blob><Name>a/b</Name><Properties><Etag>0x1</Etag></Properties></Blob>"
      "<Blob><Name>a/c</Name></Blob></Blobs></EnumerationResults>",
      "a/");
  EXPECT_THAT(blobs.page.tags, ElementsAre("0x1", ""));
}

TEST(Listing, RefusesAnAnswerThatIsCutShortOrNoListing) {
  for (std::size_t size = 0; size < kListing.size(); ++size) {
    EXPECT_THROW(parse_listing(kListing.substr(0, size), "a/"), Error) << size;
  }
  EXPECT_THROW(parse_listing("<html></html>", ""), Error);
}

/// The container's URL, the prefix and the location. Nothing is sent.
std::vector<std::string> resolve(const std::string& url, const std::string& options = "") {
  CloudSetup setup(url.starts_with("http") ? "https" : "az", url, {.storage_options = options});
  const Url root = find_container(setup);
  return {root.origin() + root.path + (root.query.empty() ? "" : "?") + root.query,
          setup.settings.prefix, setup.settings.location};
}

TEST(Azure, FindsTheContainerInEachKindOfUrl) {
  const std::string blob = "https://lab.blob.core.windows.net/c";
  EXPECT_THAT(resolve("abfs://c/a%20b/", R"({"account_name": "lab"})"),
              ElementsAre(blob, "a%20b", "az://c/a%20b"));
  EXPECT_THAT(resolve("abfs://c@lab.dfs.core.windows.net/a"),
              ElementsAre(blob, "a", "abfss://c@lab.dfs.core.windows.net/a"));
  EXPECT_THAT(resolve(blob + "/a%20b%2Fx=1?sv=1&sig=s"),
              ElementsAre(blob + "?sv=1&sig=s", "a b/x=1", blob + "/a%20b/x=1"));
  EXPECT_EQ(resolve("https://lab.dfs.core.windows.net/c")[0], blob);
  EXPECT_EQ(resolve("az://c", R"({"account_host": "lab.dfs.core.windows.net"})")[0], blob);
  EXPECT_EQ(resolve("az://c", R"({"connection_string":
                    "AccountName=lab;EndpointSuffix=core.chinacloudapi.cn"})")[0],
            "https://lab.blob.core.chinacloudapi.cn/c");
  for (const char* options :
       {R"({"use_emulator": true})", R"({"connection_string": "UseDevelopmentStorage=true"})"}) {
    EXPECT_EQ(resolve("az://c", options)[0], "http://127.0.0.1:10000/devstoreaccount1/c");
  }
  EXPECT_THROW(resolve(blob, R"({"account_name": "other"})"), Error);
}

TEST(Azure, IsKnownByItsOwnHostsAlone) {
  for (const char* url :
       {"https://a.blob.core.windows.net/c", "https://a.z1.dfs.storage.azure.net/c",
        "https://a.blob.core.usgovcloudapi.net/c/x"}) {
    EXPECT_TRUE(is_blob_url(Url::parse(url))) << url;
  }
  for (const char* url :
       {"https://a.blob.core.windows.net", "https://a.blob.core.windows.net.example/c",
        "https://a.z1.web.core.windows.net/c", "https://a.file.core.windows.net/c/x?sv=1&sig=s"}) {
    EXPECT_FALSE(is_blob_url(Url::parse(url))) << url;
  }
}

TEST(Schemes, AreKnownInAnySpelling) {
  for (const char* url : {"http://a", "HTTPS://a", "s3://a", "s3a://a", "gs://a", "gcs://a",
                          "az://a", "abfs://a", "abfss://a"}) {
    EXPECT_TRUE(is_remote(url)) << url;
  }
  for (const char* path : {"://a", "s3", "file:///a", "a/s3://b"})
    EXPECT_FALSE(is_remote(path)) << path;
}

}  // namespace
}  // namespace zj::cloud_test
