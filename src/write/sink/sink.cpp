#include "write/sink/sink.hpp"

#include "write/sink/leaf_reader.hpp"

namespace zj {
namespace {

class HostSink final : public Sink {
 public:
  HostSink(DevicePool* pool, const SinkQuery& query) : reader_(pool, query.packed) {}

  void append(ObjectWrite& object, const StoredLeaf& leaf) override {
    reader_.read(object, leaf, [&](ConstBytes bytes) { object.append(bytes); });
  }

 private:
  LeafReader reader_;
};

}  // namespace

std::unique_ptr<Sink> make_sink(DevicePool* pool, SinkThreads& threads, const SinkQuery& query) {
  if (auto cufile = pool != nullptr ? make_cufile_sink(*pool, query) : nullptr) return cufile;
  if (auto parallel = make_parallel_sink(pool, threads, query)) return parallel;
  return std::make_unique<HostSink>(pool, query);
}

}  // namespace zj
