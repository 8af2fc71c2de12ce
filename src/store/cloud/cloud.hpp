// A kind of object store. To add one, write its `connect_` function in a file of its own, declare
// that here, and give it a row in store/schemes.cpp.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "store/cloud/setup.hpp"
#include "store/http/client.hpp"

namespace zj {

/// Names are relative to the prefix that was listed.
struct Page {
  std::vector<std::string> keys;
  /// Only in a shallow listing, and without their slash.
  std::vector<std::string> prefixes;
  /// Only in a deep listing, where a server has directories that outlast their keys.
  std::vector<std::string> directories;
  /// The ETag of each of `keys`, or an empty one.
  std::vector<std::string> tags;
};

struct ListingPage {
  Page page;
  /// What the query for the next page adds; empty after the last.
  std::string next;
};

enum class Depth : std::uint8_t { shallow, deep };

/// Returns whether to go on.
using PageVisitor = std::function<bool(const Page&)>;

/// A value to store under a key.
struct Put {
  std::string key;
  ConstBytes body;
  const char* content_type = "application/octet-stream";
  /// From `CloudWriter::condition`, or none.
  Headers conditions;
};

/// How a cloud stores values. The defaults are HTTP's conditions and S3's multipart upload.
class CloudWriter {
 public:
  virtual ~CloudWriter() = default;

  /// Comes before each change with conditions in `folder`, and may ask the server. Throws if that
  /// would not check them.
  virtual void verify(Client& /*client*/, const std::string& /*folder*/) const {}
  /// As in `StoreTraits`. It is known after `verify`.
  [[nodiscard]] virtual bool erases_conditionally() const { return true; }
  /// Headers that let a change succeed only on that `Protocol::revision`, or with none, only where
  /// the key is absent.
  [[nodiscard]] virtual Headers condition(const std::optional<std::string>& revision) const;
  /// Whether the server has refused a change because of its condition.
  [[nodiscard]] virtual bool is_conflict(const Response& response) const;
  /// The one call that stores a value of at most `part_size` bytes.
  [[nodiscard]] virtual Call put(const Put& value) const;
  /// Stores a larger value and waits. Returns the answer to the call that checks the conditions,
  /// and throws if an earlier one fails. It removes the parts of a failed upload, where it can.
  [[nodiscard]] virtual Response put_in_parts(Client& client, const Put& value) const;

  /// Takes `part_size` and `conditional_writes`.
  void take_options(StorageOptions& options);

  std::uint64_t part_size = 16 * kMiB;
  /// If false, changes have no conditions and take no locks.
  bool conditional = true;
};

/// The defaults suit most: a fixed address, a bearer token, errors in XML with a `Code`, and S3's
/// ListObjectsV2.
class Cloud : public Protocol {
 public:
  explicit Cloud(Url root) : root_(std::move(root)) {}

  [[nodiscard]] Url address(const std::string& /*region*/) const override { return root_; }
  void check(const Credentials& credentials) const override;
  void authorise(Exchange& exchange, const Credentials& credentials, const std::string& region,
                 const std::string& digest) const override;
  [[nodiscard]] bool offers_ranges(const Response& response) const override;
  void interpret(const Call& call, Response& response) const override;
  [[nodiscard]] std::string advice(const Response& response) const override;

  /// A key as the user would write it in a URL.
  [[nodiscard]] virtual std::string spell(const std::string& key) const { return key; }
  /// Gives `visit` what is below `prefix`, in pages of at most `page_size` names. Returns whether
  /// it has visited all, which a server without listings never has.
  virtual bool list(Client& client, const std::string& prefix, Depth depth, std::size_t page_size,
                    const PageVisitor& visit) const;
  /// As `Store::list`.
  [[nodiscard]] virtual std::vector<std::string> folders(Client& client,
                                                         const std::string& prefix) const;
  /// The same server with the folder above as its root. Null for a bucket, and at the top.
  [[nodiscard]] virtual std::shared_ptr<const Cloud> above() const { return nullptr; }
  /// It lives as long as the cloud.
  [[nodiscard]] virtual const CloudWriter& writer() const {
    fail(ErrorCode::unsupported,
         "a web server can only be read; to write to a bucket, use its s3://, gs:// or az:// URL");
  }

 protected:
  /// One page of `list`. `start` is a key's beginning in the bucket, and `place` is the `next` of
  /// the page before.
  [[nodiscard]] virtual ListingPage list_page(Client& client, const std::string& start, Depth depth,
                                              std::size_t page_size,
                                              const std::string& place) const;

 private:
  Url root_;
};

/// The most names that clouds give in one page.
inline constexpr std::size_t kFullPage = 1000;

/// The store of the keys that `settings` point to.
std::shared_ptr<Store> open_cloud(std::shared_ptr<const Cloud> cloud, Settings settings);

// Each takes its own options from `setup`, and completes the settings there. None contacts a
// server.
std::shared_ptr<Cloud> connect_web(CloudSetup& setup);
std::shared_ptr<Cloud> connect_s3(CloudSetup& setup);
std::shared_ptr<Cloud> connect_gcs(CloudSetup& setup);
std::shared_ptr<Cloud> connect_azure(CloudSetup& setup);

// Each reads one answer to a listing of the keys that begin with `start`, and throws if it is not
// whole: S3's ListObjectsV2, which Google Cloud Storage has too, and Azure's List Blobs.
ListingPage parse_listing(std::string_view answer, const std::string& start);
ListingPage parse_blob_listing(std::string_view answer, const std::string& start);

/// Removes those of a listing's `directories` below `folder` that hold no keys. One that stayed
/// would keep a key from taking its name.
void remove_directories(Client& client, const std::string& folder,
                        const std::vector<std::string>& directories);

/// Whether `name` can be one segment of a key.
bool is_folder_name(std::string_view name);

}  // namespace zj
