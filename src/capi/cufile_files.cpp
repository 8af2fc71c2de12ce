// Files and their transfers in the C interface.
#include <atomic>
#include <vector>

#include "capi/handles.hpp"
#include "gpu/cufile/batch.hpp"
#include "gpu/cufile/stream.hpp"
#include "runtime/process_writes.hpp"

namespace cufile = zj::cufile;
using zj::guarded;
using zj::required;

struct zj_file {
  std::shared_ptr<cufile::File> file;
};

struct zj_file_transfer {
  std::shared_ptr<cufile::Transfer> transfer;
  /// Whether it is a write whose outcome nobody has taken.
  mutable std::atomic<bool> unseen;
};

struct zj_file_batch {
  mutable cufile::Batch batch;
  std::vector<bool> writes;
  /// One error tells the caller that the batch has failed.
  mutable std::atomic<bool> failure_seen = false;
};

namespace {

cufile::CompatMode to_compat(std::int32_t mode) {
  zj::check_choice(mode, ZJ_COMPAT_ON, "zj_compat_mode");
  return static_cast<cufile::CompatMode>(mode);
}

cufile::Job prepare(const zj_file_io* given) {
  const zj_file_io io = zj::versioned(given, "io");
  return required(io.file, "file")
      .file->prepare(
          {.direction = io.write != 0 ? cufile::Direction::write : cufile::Direction::read,
           .memory = {io.data, 0, io.size},
           .file_offset = io.file_offset,
           .task_size = io.task_size,
           .stream = io.stream});
}

void deliver(const cufile::Outcome& outcome, std::size_t* bytes) {
  if (bytes != nullptr) *bytes = outcome.bytes;
  if (outcome.error) throw zj::Error(*outcome.error);
}

void report_if_failed(const cufile::Outcome& outcome) {
  if (outcome.error && outcome.error->code() != zj::ErrorCode::cancelled) {
    zj::report_lost_write(*outcome.error);
  }
}

}  // namespace

zj_status zj_file_open(const char* path, const char* flags, int32_t compat_mode, zj_file** file,
                       zj_error* error) {
  return zj::produce(file, "file", error, [&] {
    return new zj_file{cufile::File::open(&required(path, "path"), &required(flags, "flags"),
                                          to_compat(compat_mode))};
  });
}

zj_status zj_file_open_descriptor(int descriptor, int32_t compat_mode, zj_file** file,
                                  zj_error* error) {
  return zj::produce(file, "file", error, [&] {
    return new zj_file{cufile::File::open(descriptor, to_compat(compat_mode))};
  });
}

void zj_file_free(zj_file* file) { delete file; }

int zj_file_descriptor(const zj_file* file) { return file->file->descriptor(); }

int zj_file_flags(const zj_file* file) { return file->file->flags(); }

zj_status zj_file_uses_cufile(const zj_file* file, int32_t device, zj_error* error) {
  return guarded(error, [&] {
    const std::string obstacle = required(file, "file").file->obstacle(device);
    if (!obstacle.empty()) throw zj::Error(zj::ErrorCode::unsupported, obstacle);
  });
}

zj_status zj_file_get_stats(const zj_file* file, zj_file_stats* stats, zj_error* error) {
  return guarded(error, [&] {
    using cufile::Path;
    const auto& counted = *required(file, "file").file;
    const std::uint64_t dma = counted.moved(Path::dma);
    const std::uint64_t compat = counted.moved(Path::compatibility);
    const zj_file_stats moved{.bytes_cufile = counted.moved(Path::cufile) + dma + compat,
                              .bytes_cufile_dma = dma,
                              .bytes_cufile_compat = compat,
                              .bytes_pinned = counted.moved(Path::pinned),
                              .bytes_host = counted.moved(Path::host)};
    zj::fill_versioned(stats, "stats", moved);
  });
}

zj_status zj_file_run(const zj_file_io* io, size_t* bytes, zj_error* error) {
  return guarded(error, [&] { deliver({.bytes = cufile::run(prepare(io))}, bytes); });
}

zj_status zj_file_start(const zj_file_io* io, zj_file_transfer** transfer, zj_error* error) {
  return zj::produce(transfer, "transfer", error, [&] {
    return new zj_file_transfer{cufile::start(prepare(io)), io->write != 0};
  });
}

zj_status zj_file_enqueue(const zj_file_io* io, zj_file_transfer** transfer, zj_error* error) {
  return zj::produce(transfer, "transfer", error, [&] {
    return new zj_file_transfer{cufile::enqueue(prepare(io)), io->write != 0};
  });
}

int32_t zj_file_transfer_wait(const zj_file_transfer* transfer, double seconds) {
  return transfer->transfer->wait(seconds) ? 1 : 0;
}

zj_status zj_file_transfer_result(const zj_file_transfer* transfer, size_t* bytes,
                                  zj_error* error) {
  return guarded(error, [&] {
    required(transfer, "transfer").unseen = false;
    deliver(transfer->transfer->outcome(), bytes);
  });
}

int32_t zj_file_transfer_cancel(zj_file_transfer* transfer) {
  return transfer->transfer->cancel() ? 1 : 0;
}

void zj_file_transfer_free(zj_file_transfer* transfer) {
  if (transfer == nullptr || transfer->transfer->inherited()) return;
  transfer->transfer->wait(-1);
  if (transfer->unseen) report_if_failed(transfer->transfer->outcome());
  delete transfer;
}

void zj_file_report_lost_write(const char* message) {
  guarded(nullptr,
          [&] { zj::report_lost_write({zj::ErrorCode::store, &required(message, "message")}); });
}

zj_status zj_file_batch_submit(const zj_file_io* ios, size_t count, zj_file_batch** batch,
                               zj_error* error) {
  return zj::produce(batch, "batch", error, [&] {
    std::vector<cufile::Job> jobs;
    std::vector<bool> writes;
    // The caller's structs may have another size than this library's.
    const auto* first = reinterpret_cast<const std::uint8_t*>(ios);
    for (std::size_t index = 0; index < count; ++index) {
      const std::size_t stride = required(ios, "ios").struct_size;
      jobs.push_back(prepare(reinterpret_cast<const zj_file_io*>(first + index * stride)));
      writes.push_back(jobs.back().writes());
    }
    return new zj_file_batch{cufile::Batch(std::move(jobs)), std::move(writes)};
  });
}

size_t zj_file_batch_wait(const zj_file_batch* batch, size_t count, double seconds) {
  return batch->batch.wait(count, seconds);
}

zj_status zj_file_batch_status(const zj_file_batch* batch, size_t index, int32_t* ended,
                               size_t* bytes, zj_error* error) {
  return guarded(error, [&] {
    required(ended, "ended") = 0;
    const std::optional<cufile::Outcome> outcome = required(batch, "batch").batch.outcome(index);
    *ended = outcome ? 1 : 0;
    if (outcome && outcome->error) batch->failure_seen = true;
    deliver(outcome.value_or(cufile::Outcome{}), bytes);
  });
}

void zj_file_batch_cancel(zj_file_batch* batch) { batch->batch.cancel(); }

void zj_file_batch_free(zj_file_batch* batch) {
  if (batch == nullptr || batch->batch.inherited()) return;
  const std::size_t count = batch->batch.wait(batch->batch.size(), -1);
  for (std::size_t index = 0; index < count && !batch->failure_seen; ++index) {
    if (const auto outcome = batch->batch.outcome(index); outcome && batch->writes[index]) {
      report_if_failed(*outcome);
    }
  }
  delete batch;
}
