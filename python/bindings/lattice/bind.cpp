// suitei.lattice has converted every array and checked its shape, and makes the outputs.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "crf/tag/bans.h"
#include "module.h"
#include "suitei/lattice.h"
#include "support.h"

namespace suitei::python {
namespace {

template <class T>
using Array = nb::ndarray<nb::numpy, T, nb::c_contig, nb::device::cpu>;
template <class T>
using Maybe = std::optional<Array<const T>>;

template <class T>
std::span<T> items(const Array<T>& array) {
  return {array.data(), array.size()};
}
template <class T>
std::span<const T> items(const Maybe<T>& array) {
  return array ? items(*array) : std::span<const T>();
}

/// Keeps the arrays alive.
template <class Real>
struct HeldScores {
  Array<const Real> emissions, transitions;
  Maybe<Real> start, end;
  Maybe<std::int64_t> lengths;
  Maybe<bool> mask;
  bool time_major;
  int threads;

  [[nodiscard]] lattice::Scores<Real> view() const {
    if (emissions.ndim() != 3) throw InvalidArgument("emissions must have three dimensions");
    return {emissions.shape(time_major ? 1 : 0),
            emissions.shape(time_major ? 0 : 1),
            emissions.shape(2),
            items(emissions),
            items(transitions),
            items(start),
            items(end),
            items(lengths),
            items(mask),
            time_major,
            threads};
  }
};

template <class Real>
void bind_scores(nb::module_& module, const char* name) {
  using Held = HeldScores<Real>;
  using In = const Array<const Real>&;
  using Out = const Array<Real>&;
  using Paths = const Array<std::int64_t>&;
  using Spans = std::vector<std::tuple<std::size_t, std::size_t, std::vector<std::size_t>>>;
  const auto out = [](const char* argument) { return nb::arg(argument).noconvert(); };
  const auto maybe = [](const char* argument) { return nb::arg(argument).none(); };
  nb::class_<Held>(module, name)
      .def(
          nb::init<In, In, Maybe<Real>, Maybe<Real>, Maybe<std::int64_t>, Maybe<bool>, bool, int>(),
          nb::arg("emissions"), nb::arg("transitions"), maybe("start"), maybe("end"),
          maybe("lengths"), maybe("mask"), nb::arg("time_major"), nb::arg("threads"))
      .def(
          "log_partition",
          [](const Held& self, Out sums) { lattice::log_partition(self.view(), items(sums)); },
          out("out"), ReleasesGil())
      .def(
          "marginals",
          [](const Held& self, Out rows) { lattice::marginals(self.view(), items(rows)); },
          out("out"), ReleasesGil())
      .def(
          "log_likelihood",
          [](const Held& self, const Maybe<std::int64_t>& labels, const Maybe<bool>& candidates,
             Out sums) {
            lattice::log_likelihood(self.view(), {items(labels), items(candidates)}, items(sums));
          },
          maybe("labels"), maybe("candidates"), out("out"), ReleasesGil())
      .def(
          "gradient",
          [](const Held& self, const Maybe<std::int64_t>& labels, const Maybe<bool>& candidates,
             In weights, Out sums, Out emissions, Out transitions, Out start, Out end) {
            lattice::log_likelihood(
                self.view(), {items(labels), items(candidates)}, items(sums), items(weights),
                {items(emissions), items(transitions), items(start), items(end)});
          },
          maybe("labels"), maybe("candidates"), nb::arg("weights"), out("out"), out("emissions"),
          out("transitions"), out("start"), out("end"), ReleasesGil())
      .def(
          "viterbi",
          [](const Held& self, Paths paths) { lattice::viterbi(self.view(), items(paths)); },
          out("paths"), ReleasesGil())
      .def(
          "nbest",
          [](const Held& self, std::size_t count, Paths paths, Out logs) {
            lattice::nbest(self.view(), count, items(paths), items(logs));
          },
          nb::arg("count"), out("paths"), out("log_probabilities"), ReleasesGil())
      .def(
          "sample",
          [](const Held& self, std::size_t count, std::uint64_t seed, Paths paths) {
            lattice::sample(self.view(), count, seed, items(paths));
          },
          nb::arg("count"), nb::arg("seed"), out("paths"), ReleasesGil())
      .def(
          "span_probabilities",
          [](const Held& self, const Spans& given, Out probabilities) {
            std::vector<lattice::Span> spans;
            for (const auto& [sequence, begin, labels] : given)
              spans.push_back({sequence, begin, labels});
            lattice::span_probabilities(self.view(), std::span<const lattice::Span>(spans),
                                        items(probabilities));
          },
          nb::arg("spans"), out("out"), ReleasesGil());
}

}  // namespace

void bind_lattice(nb::module_ module) {
  bind_scores<float>(module, "Scores32");
  bind_scores<double>(module, "Scores64");
  module.attr("unknown") = lattice::unknown;
  module.attr("skipped") = lattice::skipped;
  module.def("bans", [](const std::vector<std::string>& labels, const std::string& name) {
    const lattice::Bans bans = crf::bans_of(labels, from_string<crf::Scheme>("scheme", name));
    return std::tuple(bans.transitions, bans.first_labels, bans.last_labels);
  });
}

}  // namespace suitei::python
