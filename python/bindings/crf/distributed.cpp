#include "suitei/crf/distributed.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <mutex>
#include <optional>

#include "base/memory.h"
#include "crf/bind.h"
#include "crf/corpus/corpus_data.h"
#include "crf/train/distributed/messages.h"
#include "module.h"
#include "suitei/crf/reader.h"
#include "suitei/error.h"

namespace suitei::python {
namespace {

namespace cluster = crf::distributed;

template <class T>
using Flat = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// Messages are NumPy arrays of bytes, which Dask sends without copying or pickling them.
using Message = Flat<std::uint8_t>;

std::string read_message(const Message& message) {
  return {reinterpret_cast<const char*>(message.data()), message.size()};
}

template <class T, class Storage>
nb::ndarray<nb::numpy, T> hand_over(Storage values) {
  auto held = std::make_unique<Storage>(std::move(values));
  const nb::capsule owner(held.get(), [](void* it) noexcept { delete static_cast<Storage*>(it); });
  Storage& owned = *held.release();
  return {owned.data(), {owned.size()}, owner};
}

template <class Function>
nb::ndarray<nb::numpy, std::uint8_t> write_message(Function write) {
  return hand_over<std::uint8_t>(without_gil(write));
}

/// The sequences that one worker keeps. After it is filled, every method may be called again, as
/// Dask may do with any task.
class KeptShard {
 public:
  explicit KeptShard(crf::FeatureTemplate features) : corpus_(std::move(features)) {}

  /// Returns the warnings, for the driver to give. Unlike on one machine, an empty file is no
  /// fault: writers of partitions leave such files.
  nb::list read(const std::filesystem::path& path, const crf::ReadOptions& options) {
    std::vector<std::string> messages;
    crf::ReadOptions reading = options;
    reading.on_warning = [&](const Warning& warning) { messages.push_back(warning.message); };
    without_gil([&] {
      try {
        crf::read_into(corpus(), {&path, 1}, reading);
      } catch (const InputError&) {
        if (crf::SequenceBatch batch; crf::SequenceReader(path, options).read(batch)) throw;
      }
    });
    return to_str_list(messages);
  }

  crf::Corpus& corpus() {
    if (!corpus_) throw InvalidArgument("the shard has started training");
    return *corpus_;
  }

  std::string counts() {
    const std::scoped_lock lock(mutex_);
    return cluster::count_labels(corpus());
  }

  std::string summary(const Message& counts) {
    const std::scoped_lock lock(mutex_);
    cluster::share_counts(corpus(), read_message(counts));
    return cluster::Summary(corpus()).to_bytes();
  }

  void start(const Message& plan, const Message& counts, int threads) {
    const std::scoped_lock lock(mutex_);
    if (worker_) return;
    cluster::share_counts(corpus(), read_message(counts));
    crf::Corpus given = std::move(corpus());
    corpus_.reset();
    worker_.emplace(std::move(given), read_message(plan), threads);
  }

  /// Returns the loss and a vector of `size`.
  template <class Real, double (cluster::Worker::*method)(std::span<const Real>, std::span<Real>)>
  nb::tuple answer(const Flat<Real>& request, std::size_t size) {
    AlignedVector<Real> reply(size);
    const double loss = without_gil([&] {
      const std::scoped_lock lock(mutex_);
      if (!worker_) throw InvalidArgument("the shard has no plan");
      return (*worker_.*method)({request.data(), request.size()}, reply);
    });
    return nb::make_tuple(loss, hand_over<Real>(std::move(reply)));
  }

 private:
  std::mutex mutex_;
  std::optional<crf::Corpus> corpus_;
  std::optional<cluster::Worker> worker_;
};

/// `function` returns a loss and a gradient for each branch of the reduction.
template <class Real>
cluster::ClusterSum<Real> sum_through(nb::handle function, const char* method) {
  return [=](std::span<const Real> variables, std::span<Real> gradient) {
    // A copy, since an interrupted transfer may outlive the optimiser.
    AlignedVector<Real> copy(variables.size());
    std::ranges::copy(variables, copy.begin());
    const nb::gil_scoped_acquire acquire;
    double loss = 0;
    std::vector<Flat<Real>> parts;
    for (const nb::handle part :
         function(method, hand_over<Real>(std::move(copy)), gradient.size())) {
      loss += nb::cast<double>(part[0]);
      parts.push_back(nb::cast<Flat<Real>>(part[1]));
      if (parts.back().size() != gradient.size()) throw Error("a gradient has the wrong length");
    }
    std::copy_n(parts.at(0).data(), gradient.size(), gradient.begin());
    for (const Flat<Real>& part : std::span(parts).subspan(1)) {
      std::transform(gradient.begin(), gradient.end(), part.data(), gradient.begin(), std::plus());
    }
    return loss;
  };
}

cluster::Summary merge_summaries(const std::vector<Message>& messages) {
  cluster::Summary summary = cluster::Summary::from_bytes(read_message(messages.at(0)));
  for (const Message& message : std::span(messages).subspan(1)) {
    summary.merge(cluster::Summary::from_bytes(read_message(message)));
  }
  return summary;
}

void bind_shard(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<KeptShard>(module, "Shard")
      .def(nb::init<crf::FeatureTemplate>())
      .def("read", &KeptShard::read)
      .def(
          "append",
          [](KeptShard& self, const Message& part) {
            cluster::append_packed(self.corpus(), read_message(part));
          },
          ReleasesGil())
      .def_prop_ro("tokens", [](KeptShard& self) { return self.corpus().tokens(); })
      .def_prop_ro("columns", [](KeptShard& self) { return self.corpus().data().columns; })
      .def("counts", [](KeptShard& self) { return write_message([&] { return self.counts(); }); })
      .def("summary",
           [](KeptShard& self, const Message& counts) {
             return write_message([&] { return self.summary(counts); });
           })
      .def("start", &KeptShard::start, ReleasesGil())
      .def("evaluate", &KeptShard::answer<float, &cluster::Worker::evaluate>,
           "request"_a.noconvert(), "size"_a)
      .def("evaluate", &KeptShard::answer<double, &cluster::Worker::evaluate>,
           "request"_a.noconvert(), "size"_a)
      .def("descend", &KeptShard::answer<float, &cluster::Worker::descend>);

  module.def("pack_corpus", [](const crf::Corpus& corpus) {
    return nb::make_tuple(write_message([&] { return cluster::pack_corpus(corpus); }),
                          corpus.tokens(), corpus.data().columns);
  });
}

void bind_coordinator(nb::module_& module) {
  using cluster::Coordinator;
  module.def("add_counts", [](const std::vector<Message>& messages) {
    std::vector<std::string> counts(messages.size());
    std::ranges::transform(messages, counts.begin(), read_message);
    return write_message([&] { return cluster::add_counts(counts); });
  });
  module.def("merge_summaries", [](const std::vector<Message>& summaries) {
    return write_message([&] { return merge_summaries(summaries).to_bytes(); });
  });

  nb::class_<Coordinator>(module, "Coordinator")
      .def("__init__",
           [](Coordinator* self, const std::vector<Message>& summaries,
              const crf::TrainOptions& options) {
             without_gil([&] { new (self) Coordinator(merge_summaries(summaries), options); });
           })
      .def("plan",
           [](const Coordinator& self) { return write_message([&] { return self.plan(); }); })
      .def("train", [](const Coordinator& self, nb::handle sum) {
        return without_gil([&] {
          return self.train(sum_through<float>(sum, "evaluate"),
                            sum_through<double>(sum, "evaluate"),
                            sum_through<float>(sum, "descend"));
        });
      });
}

}  // namespace

void bind_distributed(nb::module_ module) {
  bind_shard(module);
  bind_coordinator(module);
}

}  // namespace suitei::python
