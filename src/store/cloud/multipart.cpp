// S3's multipart upload. Parts are larger than `part_size` only if there would be too many.

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "store/cloud/cloud.hpp"
#include "store/cloud/xml.hpp"

namespace zj {
namespace {

constexpr std::uint64_t kMostParts = 10'000;

/// Returns the list of them that completes the upload.
std::string send_parts(Client& client, const Put& value, std::uint64_t part_size,
                       const std::string& query) {
  const ConstBytes body = value.body;
  const std::uint64_t size = std::max(part_size, ceil_div(body.size(), kMostParts));
  const std::size_t count = ceil_div(body.size(), size);
  CallGroup calls(client);
  for (std::size_t i = 0; i < count; ++i) {
    calls.add({.method = "PUT",
               .key = value.key,
               .query = formatted("partNumber={}&{}", i + 1, query),
               .headers = {{"content-type", "application/octet-stream"}},
               .body = body.subspan(i * size, std::min(size, body.size() - (i * size)))});
  }
  std::string parts =
      R"(<CompleteMultipartUpload xmlns="http://s3.amazonaws.com/doc/2006-03-01/">)";
  for (std::size_t i = 0; i < count; ++i) {
    const Response response = calls.take(i);
    if (!response.ok()) throw client.refusal(response).at(formatted("part {}", i + 1));
    const std::string_view tag = response.header("etag");
    if (tag.empty() || tag.find_first_of("<&") != std::string::npos) {
      fail(ErrorCode::store, "the server gave part {} no valid ETag", i + 1);
    }
    parts += formatted("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", i + 1, tag);
  }
  return parts + "</CompleteMultipartUpload>";
}

Response complete_upload(Client& client, const Put& value, const std::string& query,
                         const std::string& parts) {
  Call call{.method = "POST",
            .key = value.key,
            .query = query,
            .headers = value.conditions,
            .body = bytes_of(parts)};
  call.headers["content-type"] = "application/xml";
  Response response = client.send(std::move(call)).get();
  if (response.ok() && !Xml(response.body).is_whole("CompleteMultipartUploadResult")) {
    fail(ErrorCode::store, "HTTP {}, but the server did not confirm the multipart upload",
         response.status);
  }
  return response;
}

Response upload_once(Client& client, const Put& value, std::uint64_t part_size) {
  const Response begun = client.require({.method = "POST",
                                         .key = value.key,
                                         .query = "uploads=",
                                         .headers = {{"content-type", value.content_type}}});
  const std::string id = Xml(begun.body).text("UploadId");
  if (id.empty()) fail(ErrorCode::store, "the server gave a multipart upload no ID");
  const std::string query = "uploadId=" + percent_encode(id);
  // Parts that are left behind would be paid for.
  const auto abort = [&] {
    client.send({.method = "DELETE", .key = value.key, .query = query, .maintenance = true}).wait();
  };
  Response response;
  try {
    response = complete_upload(client, value, query, send_parts(client, value, part_size, query));
  } catch (const Error&) {
    abort();
    throw;
  }
  if (!response.ok()) abort();
  return response;
}

}  // namespace

Response CloudWriter::put_in_parts(Client& client, const Put& value) const {
  Response response = upload_once(client, value, part_size);
  // An attempt whose answer was lost has ended the upload, with success or not. A writer with
  // conditions finds out by reading the key again, and one without has to upload again.
  if (value.conditions.empty() && response.attempts > 1 && response.code == "NoSuchUpload") {
    return upload_once(client, value, part_size);
  }
  return response;
}

}  // namespace zj
