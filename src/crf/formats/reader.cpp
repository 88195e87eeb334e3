#include "suitei/crf/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/team.h"
#include "crf/formats/document_reader.h"
#include "crf/formats/format.h"
#include "crf/formats/read_options.h"
#include "crf/model/model_data.h"
#include "io/text/scanning.h"
#include "io/text/text_reader.h"
#include "suitei/limits.h"

namespace suitei::crf {
namespace {

constexpr std::size_t batch_bytes = std::size_t{1} << 20U;
/// Less text than this is not worth another thread.
constexpr std::size_t bytes_per_thread = std::size_t{1} << 14U;

bool ends_sequence(const LineParser& parser, std::string_view line) {
  if (line == " " && parser.space_is_token) return false;
  if (is_empty_row(line)) return true;
  take(line, byte_order_mark);
  return !parser.header.empty() && trim_end(line) == parser.header;
}

/// Removes lines that cannot end a sequence, by their first bytes, and returns how many. It leaves
/// at least one. This is on one thread, so it looks at blocks of bytes, in a loop that vectorises.
std::size_t skip_solid_lines(std::string_view& text, std::string_view header) {
  const char header_start = header.empty() ? ' ' : header.front();
  const auto may_end = [=](char c) {
    return static_cast<unsigned>(static_cast<unsigned char>(c) <= '"') |
           static_cast<unsigned>(c == byte_order_mark.front()) |
           static_cast<unsigned>(c == header_start);
  };
  if (may_end(text.front()) != 0) return 0;
  constexpr std::size_t block = 32;
  std::size_t lines = 0;
  std::size_t done = 0;
  for (; done + block < text.size(); done += block) {
    std::uint8_t ends = 0;
    std::uint8_t doubts = 0;
    for (std::size_t i = done; i < done + block; ++i) {
      const auto is_end = static_cast<std::uint8_t>(text[i] == '\n');
      ends += is_end;
      doubts |= is_end & may_end(text[i + 1]);
    }
    if (doubts != 0) break;
    lines += ends;
  }
  if (lines > 0) text.remove_prefix(text.rfind('\n', done - 1) + 1);
  return lines;
}

/// Stands in for a parser that could not be made, so that each sequence gets the reason.
class RefusingParser final : public LineParser {
 public:
  [[nodiscard]] bool is_token(const Location& /*line*/, bool /*first*/) const override {
    return true;
  }
  void add_token(const Location& /*line*/, Sequence& /*sequence*/) const override {
    std::rethrow_exception(reason_);
  }

 private:
  std::exception_ptr reason_ = std::current_exception();
};

/// Finds where sequences end in text that arrives in pieces. Lines that hold no token, even with
/// blank lines after them, belong to the sequence that follows.
class SequenceSplitter {
 public:
  /// Goes on through `text`, which has grown since the last call.
  void scan(std::string_view text, std::string_view file, const LineParser& parser,
            std::vector<SequenceText>& found) {
    for (std::string_view rest = text.substr(scanned_); !rest.empty(); ++line_) {
      if (has_token_) line_ += skip_solid_lines(rest, parser.header);
      const std::string_view line = take_line(rest);
      if (!ends_sequence(parser, line) || line_ == parser.header_line) {
        if (!open_) open_ = {scanned_, 0, line_};
        has_token_ = has_token_ || parser.is_token({file, line_, line}, true);
      } else {
        close(found);
      }
      scanned_ = text.size() - rest.size();
    }
  }

  void close(std::vector<SequenceText>& found) {
    if (!open_ || !has_token_) return;
    found.push_back({open_->begin, scanned_, open_->first_line});
    open_.reset();
    has_token_ = false;
  }

  /// Returns how much of the text is done with; later calls must get the rest of it.
  std::size_t release() {
    const std::size_t done = open_ ? std::exchange(open_->begin, 0) : scanned_;
    scanned_ -= done;
    return done;
  }

  [[nodiscard]] std::uint64_t open_line() const { return open_ ? open_->first_line : line_; }

 private:
  std::size_t scanned_ = 0;
  std::uint64_t line_ = 1;
  std::optional<SequenceText> open_;
  bool has_token_ = false;
};

void parse_sequence(const LineParser& parser, std::string_view file, std::string_view text,
                    const SequenceText& part, Sequence& sequence, std::vector<std::size_t>& marks) {
  sequence.clear();
  marks.assign(1, part.begin);
  std::string_view rest = text.substr(part.begin, part.end - part.begin);
  for (Location line{file, part.first_line}; !rest.empty(); ++line.line) {
    const std::size_t begin = part.end - rest.size();
    const bool is_first = sequence.empty();
    if (parser.add_plain_token(line, text.substr(begin), sequence)) {
      if (is_first) sequence.set_origin(file, line.line);
      marks.push_back(begin);
      marks.push_back(begin + line.excerpt.size());
      rest.remove_prefix(line.excerpt.size() + 1);
      continue;
    }
    line.excerpt = take_line(rest);
    if (ends_sequence(parser, line.excerpt)) {
      sequence.clear();
    } else if (parser.is_token(line, sequence.empty())) {
      if (sequence.empty()) sequence.set_origin(file, line.line);
      parser.add_token(line, sequence);
      marks.push_back(begin);
      marks.push_back(begin + line.excerpt.size());
    } else {
      parser.add_other(line, sequence);
    }
  }
  marks.push_back(part.end);
}

bool knows_an_attribute(const Model& model, const Sequence& sequence) {
  const TokenTexts& names = sequence.attributes();
  for (std::size_t t = 0; t < sequence.size(); ++t) {
    for (std::size_t i = 0; i < names.count(t); ++i) {
      if (model.data().attributes.find(names.at(t, i)) != StringIndex::absent) return true;
    }
  }
  return false;
}

}  // namespace

struct SequenceReader::State {
  State(io::TextReader text_reader, Format chosen_format, ReadOptions given)
      : source(std::move(text_reader)),
        file(std::make_shared<const std::string>(source.name())),
        format(chosen_format),
        options(complete_options(std::move(given), format, *file)),
        threads(resolve_threads(options.threads)),
        isolates_faults(options.keep_going && !options.labelled) {
    if (isolates_faults) source.leave_checks_to_caller();
  }

  /// Reads until the batch has the lines of a whole sequence or the file ends. Returns how many.
  std::size_t gather(SequenceBatch& batch, std::size_t bytes) {
    std::string& text = batch.text_;
    std::vector<SequenceText>& parts = batch.parts_;
    parts.clear();
    text = unfinished;
    if (isolates_faults) parser.reset();
    while (parts.empty() && !ended) {
      if (parser) text.erase(0, splitter.release());
      ended = !source.read(block, bytes);
      if (text.size() + block.text.size() > limits::sequence_bytes) {
        throw InputError(
            {*file, splitter.open_line()},
            fmt::format("the sequence is longer than {} GiB", limits::sequence_bytes >> 30U),
            "end each sequence with a blank line");
      }
      text += block.text;
      if (!parser)
        make_parser({*file, text, ended || text.size() > batch_bytes, splitter.open_line()});
      if (parser) splitter.scan(text, *file, *parser, parts);
    }
    if (ended) splitter.close(parts);
    unfinished.assign(text, splitter.release());
    batch.size_ = 0;
    batch.file_ = file;
    return parts.size();
  }

  void make_parser(const FileStart& start) try {
    refuse_unnamed_json(start, options);
    parser = traits_of(format).parser(start, options);
  } catch (const InputError&) {
    if (!isolates_faults) throw;
    parser = std::make_unique<RefusingParser>();
  }

  /// Returns the sequence's fault, if the reader is to keep going.
  std::exception_ptr parse(std::string_view text, const SequenceText& part, Sequence& sequence,
                           std::vector<std::size_t>& marks) const try {
    if (isolates_faults)
      source.check(text.substr(part.begin, part.end - part.begin), part.first_line);
    parse_sequence(*parser, *file, text, part, sequence, marks);
    return nullptr;
  } catch (const InputError&) {
    if (!options.keep_going) throw;
    sequence.clear();
    sequence.set_origin(*file, part.first_line);
    marks.assign({part.begin, part.begin});
    return std::current_exception();
  }

  /// Makes the sequences of the batch's lines, faulty or not.
  void parse_all(SequenceBatch& batch, int most_threads) const {
    const std::size_t count = batch.parts_.size();
    if (count == 0) return;
    // Reused sequences keep their capacity, so drop the spare ones to stop memory from growing.
    batch.sequences_.resize(count);
    batch.marks_.resize(count);
    batch.faults_.resize(count);
    const std::size_t jobs =
        std::clamp<std::size_t>(batch.text_.size() / bytes_per_thread, 1, count);
    Team team(static_cast<int>(std::min<std::size_t>(most_threads, jobs)));
    team.for_each(jobs, [&](std::size_t job, int /*member*/) {
      for (std::size_t i = count * job / jobs; i < count * (job + 1) / jobs; ++i) {
        batch.faults_[i] =
            parse(batch.text_, batch.parts_[i], batch.sequences_[i], batch.marks_[i]);
      }
    });
    batch.size_ = count;
  }

  /// Moves the faults of the batch to the log, and closes the gaps that their sequences leave.
  void leave_out_faults(SequenceBatch& batch) {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < batch.size_; ++i) {
      try {
        if (const std::exception_ptr fault = std::exchange(batch.faults_[i], nullptr)) {
          std::rethrow_exception(fault);
        }
        std::swap(batch.sequences_[kept], batch.sequences_[i]);
        std::swap(batch.marks_[kept++], batch.marks_[i]);
      } catch (const InputError& fault) {
        log.add_fault(fault, batch.parts_[i].first_line);
      }
    }
    batch.size_ = kept;
  }

  /// A column file parses as attributes too, and would get labels that mean nothing.
  void check_guessed_format(std::span<const Sequence> sequences) const {
    if (options.format || !traits_of(format).ready_made || !options.model) return;
    for (const Sequence& sequence : sequences) {
      if (knows_an_attribute(*options.model, sequence)) return;
    }
    throw InputError({*file}, "the model has no template, and knows none of the attributes here",
                     "give it a label and the attributes that it was trained on, between tabs; "
                     "if these are such lines, add --format crfsuite");
  }

  io::TextReader source;
  std::shared_ptr<const std::string> file;
  Format format;
  ReadOptions options;
  int threads;
  /// Whether each sequence of a pipe stands alone, with its own layout and check of the encoding.
  bool isolates_faults;
  AnnotationLog log;
  bool has_sequences = false;
  std::unique_ptr<LineParser> parser;
  SequenceSplitter splitter;
  io::TextBlock block;
  std::string unfinished;
  bool ended = false;
};

SequenceReader::SequenceReader(const std::filesystem::path& path, std::optional<std::string> text,
                               ReadOptions options) {
  const auto open = [&, encoding = options.encoding] {
    return text ? io::TextReader(io::bytes_in_memory(std::move(*text)), path.string(), encoding)
                : io::TextReader(path, encoding);
  };
  const Format format = format_of(path, options);
  if (holds_text(format)) {
    documents_ = std::make_unique<DocumentStream>(path, open, std::move(options));
  } else {
    state_ = std::make_unique<State>(open(), format, std::move(options));
  }
}

SequenceReader::SequenceReader(const std::filesystem::path& path, ReadOptions options)
    : SequenceReader(path, std::nullopt, std::move(options)) {}

SequenceReader::SequenceReader(std::vector<Document> documents, ReadOptions options)
    : documents_(std::make_unique<DocumentStream>(std::move(documents), std::move(options))) {}

SequenceReader SequenceReader::from_text(std::string text, ReadOptions options, std::string name) {
  return {std::move(name), std::move(text), std::move(options)};
}

SequenceReader::SequenceReader(SequenceReader&& other) noexcept = default;
SequenceReader& SequenceReader::operator=(SequenceReader&& other) noexcept = default;
SequenceReader::~SequenceReader() = default;

Format SequenceReader::format() const { return documents_ ? documents_->format() : state_->format; }

bool SequenceReader::read(SequenceBatch& batch) {
  if (documents_) {
    batch.size_ = 0;
    if (documents_->read(batch.documents_, batch.sequences_)) batch.size_ = batch.sequences_.size();
    return batch.size_ > 0;
  }
  batch.documents_.clear();
  State& state = *state_;
  while (state.gather(batch, batch_bytes) > 0) {
    state.parse_all(batch, state.threads);
    if (state.options.keep_going && state.options.labelled) state.leave_out_faults(batch);
    if (batch.size_ == 0) continue;
    if (!state.has_sequences && !state.isolates_faults)
      state.check_guessed_format(batch.sequences());
    state.has_sequences = true;
    return true;
  }
  std::exchange(state.log, {}).report(*state.file, state.options, state.has_sequences);
  return false;
}

std::size_t SequenceReader::read_lines(SequenceBatch& batch, std::size_t bytes) {
  if (documents_ || !state_->has_sequences || state_->options.keep_going)
    throw InvalidArgument("read_lines() cannot go on from where this reader is");
  batch.documents_.clear();
  return state_->gather(batch, std::max<std::size_t>(bytes, 1));
}

void SequenceReader::parse_lines(SequenceBatch& batch) const { state_->parse_all(batch, 1); }

void SequenceBatch::check(std::size_t sequence) const {
  if (documents_.empty() && faults_[sequence]) std::rethrow_exception(faults_[sequence]);
}

std::string_view SequenceBatch::id(std::size_t sequence) const {
  for (std::string_view lines = lines_before(sequence, 0); !lines.empty();) {
    std::string_view comment = take_line(lines);
    if (!take(comment, "#") || !contains(comment, '=')) continue;
    const std::string_view key = trim_label(take_until(comment, '='));
    if (key == "id" || key == "sent_id") return trim_label(comment);
  }
  return {};
}

std::uint64_t SequenceBatch::line_number(std::size_t sequence, std::size_t token) const {
  const Sequence& tokens = sequences_[sequence];
  std::string_view before;
  if (documents_.empty()) {
    before = Extent{marks_[sequence][1], marks_[sequence][2 * token + 1]}.of(text_);
  } else if (documents_.front().fills_file) {
    before = tokens.text().substr(0, tokens.extent(token).begin);
  }
  return tokens.line() + std::ranges::count(before, '\n');
}

}  // namespace suitei::crf
