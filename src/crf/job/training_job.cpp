#include "suitei/crf/training_job.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "crf/audit/doubts.h"
#include "crf/corpus/prepare.h"
#include "crf/encoder/encoder.h"
#include "crf/entities/entity_training.h"
#include "crf/features/resources.h"
#include "crf/features/rules.h"
#include "crf/formats/column_checks.h"
#include "crf/formats/training_files.h"
#include "crf/mecab/dictionary.h"
#include "crf/text/dictionary_file.h"
#include "crf/train/fit.h"
#include "crf/train/options.h"
#include "io/text/encoding_error.h"
#include "suitei/crf/interop.h"
#include "suitei/crf/review.h"
#include "suitei/crf/segment.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

/// The steps that every use of a job shares, and what must last while the fit runs.
class JobRun {
 public:
  explicit JobRun(const TrainingJob& job)
      : job_(job), reading_(job.reading), options_(job.options) {
    reading_.threads = options_.threads;
    reading_.on_warning = [this](const Warning& warning) { warn(warning); };
    if (!job.dev.files.empty() || job.dev.sequences) options_.dev = &dev_;
  }
  JobRun(const JobRun&) = delete;
  JobRun& operator=(const JobRun&) = delete;

  /// Their dev set is empty until read_dev().
  [[nodiscard]] const TrainOptions& options() const { return options_; }
  /// Refuses bad options before any time goes into reading.
  void check_options() const { static_cast<void>(resolve_options(options_)); }

  [[nodiscard]] FeatureTemplate features() const {
    FeatureTemplate features = with_encoder(read_resources());
    if (!has_segmenter()) return features;
    const auto is_text = [&](const auto& path) { return holds_text(format_of(path, reading_)); };
    const LabelledData& data = job_.data;
    if (data.sequences || data.files.empty() || !std::ranges::all_of(data.files, is_text)) {
      throw InvalidArgument("a segmenter needs annotated text, as spans or brat",
                            "these sequences are cut into tokens already");
    }
    return with_segmenter(
        features, job_.segmenter_model ? *job_.segmenter_model : open_model(job_.segmenter));
  }

  /// The training data, reviewed; and the dev set, into options().
  [[nodiscard]] Corpus read_corpora(bool may_stream) {
    Corpus corpus = job_.segment ? learn_segmentation(segmented_text(), options_)
                                 : read_training_data(may_stream);
    review_labels(corpus);
    read_dev(corpus.feature_template());
    return corpus;
  }

  [[nodiscard]] SegmentedText segmented_text() const {
    const TextOptions& resources = job_.resources;
    if (job_.features || job_.template_file || options_.warm_start || has_segmenter() ||
        !resources.clusters.empty() || !resources.vectors.empty() || !job_.encoder.empty()) {
      throw InvalidArgument("segment has its own features, and of other files takes only lexicon");
    }
    SegmentedText text{.sentences = {},
                       .lexicons = resources.lexicon,
                       .lexicon_encoding = lexicon_encoding(),
                       .on_warning = reading_.on_warning};
    text.read(job_.data.files, reading_);
    copy_sequences(FeatureTemplate(), text.sentences);
    return text;
  }

  void read_dev(const FeatureTemplate& features) {
    read_into(dev_ = Corpus(features), job_.dev.files, reading_);
    add_sequences(job_.dev, dev_);
  }

  [[nodiscard]] TrainingFiles files() const { return {job_.data.files, reading_}; }

  [[nodiscard]] TrainResult train(Corpus corpus) const {
    TrainResult result = train_in_place(corpus, options_, entities_.reads_tokens(corpus));
    complete_entities(corpus, result);
    return result;
  }

  void complete_entities(const Corpus& prepared, TrainResult& result) const {
    if (!job_.segment) entities_.finish(prepared, options_, job_.calibrate, result);
  }

  void review_labels(const Corpus& corpus) {
    for (const Warning& warning : review(corpus)) warn(warning);
  }

  /// Appends the caller's own sequences, without their origins, which they do not own.
  void copy_sequences(const FeatureTemplate& features, std::vector<Sequence>& sequences) const {
    if (!job_.data.sequences) return;
    job_.data.sequences(features, [&](std::span<const Sequence> batch) {
      for (const Sequence& sequence : batch) sequences.emplace_back(sequence).set_origin({}, 0);
    });
  }

  [[nodiscard]] TrainResult finish(TrainResult result) {
    result.model = remember_reading(result.model, job_.data.files, reading_);
    if (const Encoder* encoder = Encoder::of(result.model.feature_template())) {
      result.model = result.model.with_metadata("encoder_layer", std::to_string(encoder->layer()));
    }
    // A folder's path says nothing to those who get the model.
    if (std::error_code absent;
        !job_.encoder.empty() && !std::filesystem::exists(job_.encoder, absent))
      result.model = result.model.with_metadata("encoder", job_.encoder);
    for (const Warning& warning : result.warnings) warn(warning);
    result.warnings = std::move(warnings_);
    return result;
  }

 private:
  void warn(const Warning& warning) {
    warnings_.push_back(warning);
    if (job_.on_warning) job_.on_warning(warning);
  }

  [[nodiscard]] bool has_segmenter() const {
    return job_.segmenter_model || !job_.segmenter.empty();
  }

  [[nodiscard]] const std::string& resource_encoding() const {
    return job_.lexicon_encoding.empty() ? reading_.encoding : job_.lexicon_encoding;
  }

  [[nodiscard]] std::string lexicon_encoding() const {
    return dictionary_encoding(job_.resources.lexicon, job_.lexicon_encoding, reading_.encoding);
  }

  [[nodiscard]] FeatureTemplate read_resources() const try {
    TextOptions tables = job_.resources;
    const TextOptions lexicons{.lexicon = std::exchange(tables.lexicon, {})};
    return rules().with(lexicons, lexicon_encoding()).with(tables, resource_encoding());
  } catch (const io::EncodingError& error) {
    throw error.with_hint(
        "this file is read like the data, unless --lexicon-encoding names its own encoding, such "
        "as UTF-8 or CP932");
  }

  /// With the job's encoder, or else any that it has already, set to report and remember its work.
  [[nodiscard]] FeatureTemplate with_encoder(const FeatureTemplate& features) const {
    std::optional<Encoder> fetched;
    if (!job_.encoder.empty()) {
      if (!features.rules().adapts_to_data) {
        throw InvalidArgument("an encoder goes only with the built-in features",
                              "leave out the template, and give words or text, not attributes");
      }
      fetched.emplace(job_.encoder, job_.encoder_layer);
    } else if (job_.encoder_layer != 0) {
      throw InvalidArgument("encoder_layer needs an encoder");
    }
    const Encoder* const encoder = fetched ? &*fetched : Encoder::of(features);
    if (encoder == nullptr) return features;
    memo_->room = memory_limit() / 16;
    memo_->on_progress = [report = options_.on_progress](std::size_t tokens) {
      Progress progress;
      progress.stage = "encode";
      progress.iteration = static_cast<int>(std::min<std::size_t>(tokens, INT32_MAX));
      if (report) report(progress);
    };
    Resources resources = features.resources();
    resources.set_source(std::make_shared<Encoder>(*encoder, memo_));
    return features.with_resources(std::move(resources));
  }

  [[nodiscard]] FeatureTemplate rules() const {
    if (job_.features) return *job_.features;
    if (job_.template_file) return FeatureTemplate::load(*job_.template_file, resource_encoding());
    if (options_.warm_start) return options_.warm_start->feature_template();
    if (!job_.data.files.empty()) return default_template(job_.data.files, reading_);
    using enum FeatureTemplate::Syntax;
    return {job_.data.has_columns ? builtin : none, {}};
  }

  [[nodiscard]] Corpus read_training_data(bool may_stream) {
    TrainingFiles source = files();
    Corpus corpus(source.fit_to_text(features()));
    if (may_stream) allow_streaming(corpus, options_);
    entities_.survey(source.documents());
    source.read_into(corpus, [&](const SequenceBatch& batch) { entities_.note(batch, corpus); });
    add_sequences(job_.data, corpus);
    entities_.complete(corpus);
    return corpus;
  }

  void add_sequences(const LabelledData& data, Corpus& corpus) const {
    if (!data.sequences) return;
    // Whoever names the features has looked at the data, as has whoever names a file's format.
    bool is_unchecked = !job_.features && !job_.template_file && !options_.warm_start;
    data.sequences(FeatureTemplate(corpus.feature_template()),
                   [&](std::span<const Sequence> batch) {
                     if (std::exchange(is_unchecked, false)) refuse_mislaid_labels(batch);
                     corpus.add(batch, options_.threads);
                   });
  }

  const TrainingJob& job_;
  ReadOptions reading_;
  TrainOptions options_;
  Corpus dev_;
  std::shared_ptr<EncoderMemo> memo_ = std::make_shared<EncoderMemo>();
  EntityTraining entities_;
  std::vector<Warning> warnings_;
};

bool trains_over_dictionary(const TrainingJob& job) {
  return job.segment && std::ranges::any_of(job.resources.lexicon, mecab::is_dictionary);
}

}  // namespace

TrainResult TrainingJob::train() const {
  JobRun run(*this);
  run.check_options();
  if (trains_over_dictionary(*this))
    return run.finish(train_over_dictionary(run.segmented_text(), run.options()));
  return run.finish(run.train(run.read_corpora(/*may_stream=*/true)));
}

TuneResult TrainingJob::tune(TuneOptions tuning) const {
  if (trains_over_dictionary(*this)) {
    throw InvalidArgument("tune does not search over a MeCab dictionary's lattice",
                          "use train, and compare values of --c2 with eval --from-text");
  }
  JobRun run(*this);
  tuning.train = run.options();
  const Corpus corpus = run.read_corpora(/*may_stream=*/false);
  TuneResult result = crf::tune(corpus, tuning);
  if (result.fit.model.marks_entities())
    run.complete_entities(PreparedCorpus(corpus).corpus(), result.fit);
  result.fit = run.finish(std::move(result.fit));
  return result;
}

Audit TrainingJob::audit(const AuditOptions& auditing) const {
  if (segment) throw InvalidArgument("an audit judges labels, and cannot learn word boundaries");
  check(AuditOptions(auditing).list());
  JobRun run(*this);
  run.check_options();
  TrainingFiles files = run.files();
  const FeatureTemplate chosen = files.fit_to_text(run.features());

  // The batches are kept, since they know the line of each token.
  std::deque<SequenceBatch> batches;
  std::vector<std::pair<const SequenceBatch*, std::size_t>> places;
  std::vector<Sequence> sequences;
  for (std::size_t file = 0; file < data.files.size(); ++file) {
    for (SequenceReader reader = files.reader(file, chosen); reader.read(batches.emplace_back());) {
      for (std::size_t i = 0; const Sequence& sequence : batches.back().sequences()) {
        sequences.push_back(sequence);
        places.emplace_back(&batches.back(), i++);
      }
    }
  }
  run.copy_sequences(chosen, sequences);
  Corpus corpus(chosen);
  corpus.add(sequences, options.threads);
  run.review_labels(corpus);
  run.read_dev(corpus.feature_template());

  Audit result = find_doubts(sequences, corpus, run.options(), auditing);
  for (Doubt& doubt : result.doubts) {
    if (doubt.sequence >= places.size()) continue;
    const auto [batch, position] = places[doubt.sequence];
    doubt.line = batch->line_number(position, doubt.begin);
  }
  return result;
}

TrainResult TrainingJob::train_on(const Cluster& cluster) const {
  if (segment || options.algorithm != Algorithm::lbfgs) {
    throw InvalidArgument("only lbfgs can train on a cluster, and without segment",
                          "train on one machine");
  }
  JobRun run(*this);
  run.check_options();
  const FeatureTemplate chosen = run.features();
  run.read_dev(chosen);
  return run.finish(cluster(chosen, run.options()));
}

}  // namespace suitei::crf
