#include <fmt/core.h>
#include <nanobind/stl/string_view.h>

#include <mutex>

#include "base/text.h"
#include "crf/bind.h"
#include "crf/stream.h"
#include "options.h"
#include "suitei/crf/review.h"
#include "suitei/crf/tagger.h"

namespace suitei::python {
namespace {

/// A model's labels as Python strings, made once.
class LabelNames {
 public:
  explicit LabelNames(const crf::Model& model)
      : model_(model), names_(to_str_list(model.labels())) {}

  [[nodiscard]] std::size_t size() const { return model_.labels().size(); }

  [[nodiscard]] nb::list names(std::span<const std::size_t> path) const {
    auto list = nb::steal<nb::list>(PyList_New(static_cast<Py_ssize_t>(path.size())));
    if (!list.is_valid()) throw nb::python_error();
    for (Py_ssize_t t = 0; const std::size_t label : path) {
      PyList_SetItem(list.ptr(), t++, nb::object(names_[label]).release().ptr());
    }
    return list;
  }

  [[nodiscard]] crf::Path path(nb::handle labels) const {
    crf::Path path;
    for (const nb::handle label : labels) {
      const std::string name = to_bytes(label);
      const std::optional<std::size_t> index = model_.find_label(name);
      if (!index)
        throw InvalidArgument(fmt::format("the model has no label '{}'", printable(name)));
      path.push_back(*index);
    }
    return path;
  }

 private:
  crf::Model model_;
  nb::list names_;
};

nb::list entity_tuples(const std::vector<crf::Entity>& entities) {
  nb::list tuples;
  for (const crf::Entity& entity : entities) {
    tuples.append(
        nb::make_tuple(to_str(entity.type), entity.begin, entity.end, entity.probability));
  }
  return tuples;
}

/// A prediction that any thread may use.
class SharedPrediction {
 public:
  SharedPrediction(crf::Prediction prediction, LabelNames labels)
      : prediction_(std::move(prediction)), labels_(std::move(labels)) {}

  [[nodiscard]] std::size_t size() const { return prediction_.size(); }

  nb::list labels() {
    return labels_.names(use([](crf::Prediction& p) { return std::span(p.labels()); }));
  }

  nb::list nbest(std::size_t count) {
    return scored(use([&](crf::Prediction& p) { return p.nbest(count); }));
  }

  nb::list sample(std::size_t count, std::uint64_t seed) {
    return scored(use([&](crf::Prediction& p) { return p.sample(count, seed); }));
  }

  auto marginals() {
    const std::span<const double> values = use([](crf::Prediction& p) { return p.marginals(); });
    return to_array(std::vector(values.begin(), values.end()), {size(), labels_.size()});
  }

  double log_probability(nb::handle labels) {
    const crf::Path path = labels_.path(labels);
    return use([&](crf::Prediction& p) { return p.log_probability(path); });
  }

  double span_probability(std::size_t begin, nb::handle labels) {
    const crf::Path path = labels_.path(labels);
    return use([&](crf::Prediction& p) { return p.span_probability(begin, path); });
  }

  double score(nb::handle labels) {
    const crf::Path path = labels_.path(labels);
    return use([&](crf::Prediction& p) { return p.score(path); });
  }

  double log_partition() {
    return use([](crf::Prediction& p) { return p.log_partition(); });
  }

  nb::list entities(nb::handle labels) {
    const crf::Path path = labels_.path(labels);
    return entity_tuples(use([&](crf::Prediction& p) { return p.entities(path); }));
  }

  nb::list uncertainty() {
    nb::list tuples;
    for (const auto [total, reducible] : use([](crf::Prediction& p) { return p.uncertainty(); })) {
      tuples.append(nb::make_tuple(total, reducible));
    }
    return tuples;
  }

  nb::list explain(nb::handle labels) {
    const crf::Path path = labels_.path(labels);
    nb::list tuples;
    for (const crf::Contribution& part : use([&](crf::Prediction& p) { return p.explain(path); })) {
      tuples.append(nb::make_tuple(part.token, part.feature, part.value, part.score));
    }
    return tuples;
  }

 private:
  template <class Function>
  std::invoke_result_t<Function, crf::Prediction&> use(const Function& function) {
    const nb::gil_scoped_release release;
    const std::lock_guard lock(mutex_);
    return function(prediction_);
  }

  [[nodiscard]] nb::list scored(const std::vector<crf::ScoredPath>& paths) const {
    nb::list tuples;
    for (const crf::ScoredPath& path : paths) {
      tuples.append(nb::make_tuple(labels_.names(path.labels), path.log_probability));
    }
    return tuples;
  }

  std::mutex mutex_;
  crf::Prediction prediction_;
  LabelNames labels_;
};

/// A tagger of Python sequences.
class ObjectTagger {
 public:
  ObjectTagger(const crf::Model& model, const crf::TaggerOptions& options, bool crfsuite)
      : tagger_(model, options),
        labels_(model),
        converter_(crfsuite ? Dialect::crfsuite : dialect_of(model.feature_template()),
                   needed_columns(model)) {
    if (const auto width = model.metadata().find("vector_width"); width != model.metadata().end()) {
      converter_.require_vectors(std::strtoull(width->second.c_str(), nullptr, 10));
    }
  }

  [[nodiscard]] SharedPrediction* predict(nb::handle tokens, nb::handle allowed) const {
    const std::shared_ptr sequence = converter_.share(tokens, allowed);
    return new SharedPrediction(without_gil([&] { return tagger_.predict(sequence); }), labels_);
  }

  [[nodiscard]] nb::list tag(nb::handle sequences, nb::handle allowed, int threads) const {
    return map(
        {.tokens = sequences, .allowed = allowed}, threads,
        [](crf::Prediction& p) { return p.labels(); },
        [&](const crf::Path& path) { return labels_.names(path); });
  }

  [[nodiscard]] nb::list marginals(nb::handle sequences, nb::handle allowed, int threads) const {
    return map(
        {.tokens = sequences, .allowed = allowed}, threads,
        [](crf::Prediction& p) {
          const std::span<const double> values = p.marginals();
          return std::vector(values.begin(), values.end());
        },
        [&](std::vector<double>& values) {
          const std::size_t tokens = values.size() / labels_.size();
          return to_array(std::move(values), {tokens, labels_.size()});
        });
  }

  [[nodiscard]] nb::list entities(nb::handle sequences, nb::handle allowed, int threads) const {
    return map(
        {.tokens = sequences, .allowed = allowed}, threads,
        [](crf::Prediction& p) { return p.entities(p.labels()); }, entity_tuples);
  }

  [[nodiscard]] nb::list priorities(nb::handle sequences, nb::handle allowed, int threads) const {
    return map({.tokens = sequences, .allowed = allowed}, threads, crf::labelling_priority,
               [](double priority) { return priority; });
  }

  [[nodiscard]] crf::Evaluation evaluate(nb::handle sequences, nb::handle labels,
                                         nb::handle allowed, int threads) const {
    crf::Evaluator evaluator(tagger_);
    for_reviewed_batches(
        {sequences, labels, allowed}, threads,
        [&](std::span<const crf::Sequence> batch) { evaluator.add(batch, threads); }, [] {});
    return without_gil([&] { return evaluator.result(); });
  }

 private:
  /// The built-in features use every column that they were trained on.
  static std::size_t needed_columns(const crf::Model& model) {
    const crf::FeatureTemplate& features = model.feature_template();
    return features.syntax() == crf::FeatureTemplate::Syntax::builtin ? model.columns()
                                                                      : features.columns();
  }

  /// As for_each_batch(), with a warning if the first is unlike the training data.
  template <class Work>
  void for_reviewed_batches(const SequenceSource& source, int threads, const Work& work,
                            const std::function<void()>& collect) const {
    std::optional<std::vector<Warning>> warnings;
    const auto review_and_work = [&](std::span<const crf::Sequence> batch) {
      work(batch);
      if (!warnings) warnings = crf::review(tagger_.model(), batch);
    };
    for_each_batch(source, converter_,
                   overlapping_threads(tagger_.model().feature_template(), threads),
                   review_and_work, collect);
    if (warnings) warn(*warnings);
  }

  /// `compute` runs on the threads, and `wrap` makes a Python object of each result.
  template <class Compute, class Wrap>
  nb::list map(const SequenceSource& source, int threads, const Compute& compute,
               const Wrap& wrap) const {
    std::vector<std::invoke_result_t<Compute, crf::Prediction&>> results;
    nb::list objects;
    const auto work = [&](std::span<const crf::Sequence> batch) {
      results.resize(batch.size());
      tagger_.predict(
          batch, [&](std::size_t i, crf::Prediction& p) { results[i] = compute(p); }, threads);
    };
    for_reviewed_batches(source, threads, work, [&] {
      for (auto& result : results) objects.append(wrap(result));
    });
    return objects;
  }

  crf::Tagger tagger_;
  LabelNames labels_;
  Converter converter_;
};

nb::list forbidden_pairs(const crf::TaggerOptions& options) {
  nb::list pairs;
  for (const auto& [previous, label] : options.forbidden_transitions)
    pairs.append(nb::make_tuple(to_str(previous), to_str(label)));
  return pairs;
}

void forbid_pairs(crf::TaggerOptions& options, const nb::list& pairs) {
  options.forbidden_transitions.clear();
  for (const nb::handle pair : pairs) {
    options.forbidden_transitions.emplace_back(to_bytes(pair[0]), to_bytes(pair[1]));
  }
}

}  // namespace

void bind_crf_tagger(nb::module_& module) {
  using namespace nb::literals;

  nb::class_<SharedPrediction>(module, "Prediction")
      .def("__len__", &SharedPrediction::size)
      .def("labels", &SharedPrediction::labels)
      .def("nbest", &SharedPrediction::nbest)
      .def("sample", &SharedPrediction::sample)
      .def("marginals", &SharedPrediction::marginals)
      .def("log_probability", &SharedPrediction::log_probability)
      .def("span_probability", &SharedPrediction::span_probability)
      .def("score", &SharedPrediction::score)
      .def("log_partition", &SharedPrediction::log_partition)
      .def("entities", &SharedPrediction::entities)
      .def("uncertainty", &SharedPrediction::uncertainty)
      .def("explain", &SharedPrediction::explain);

  bind_options<crf::TaggerOptions>(module, "TaggerOptions")
      .def_prop_rw("forbidden", forbidden_pairs, forbid_pairs);
  module.def("saved_options", crf::saved_options);
  module.def("with_saved_options", crf::with_saved_options);

  const auto sequences = "X"_a.none();
  const auto allowed = "allowed"_a.none();
  const auto threads = "threads"_a;
  nb::class_<ObjectTagger>(module, "Tagger")
      .def(nb::init<const crf::Model&, const crf::TaggerOptions&, bool>(), "model"_a, "options"_a,
           "crfsuite"_a = false)
      .def("predict", &ObjectTagger::predict, "tokens"_a.none(), allowed)
      .def("tag", &ObjectTagger::tag, sequences, allowed, threads)
      .def("marginals", &ObjectTagger::marginals, sequences, allowed, threads)
      .def("entities", &ObjectTagger::entities, sequences, allowed, threads)
      .def("priorities", &ObjectTagger::priorities, sequences, allowed, threads)
      .def("evaluate", &ObjectTagger::evaluate, sequences, "y"_a, allowed, threads);
}

}  // namespace suitei::python
