// The rows of a delimited file.

#include <exception>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/team.h"
#include "io/bytes/byte_source.h"
#include "io/bytes/spool.h"
#include "regression/data/source.h"
#include "suitei/error.h"
#include "suitei/regression/warning.h"

namespace suitei::regression::detail {
namespace {

class FileSource final : public Source {
 public:
  FileSource(CsvFile file, io::TableOptions options)
      : file_(std::move(file)), options_(std::move(options)), reader_(reopen()) {
    for (const std::string& note : reader_->notes()) warn(warning::table_format(note));
  }

  [[nodiscard]] const std::vector<std::string>& names() const override { return reader_->names(); }
  [[nodiscard]] io::ColumnSketch sketch(std::size_t column) override {
    if (!spool_ && std::exchange(scanned_, false)) reader_ = reopen();
    reader_->find_values(column);
    return reader_->sketch(column);
  }
  [[nodiscard]] const io::TableReader* reader() const override { return reader_.get(); }

  // While the workers parse one batch of blocks, one of them reads the next.
  void scan(const Scan& scan, const RunOptions& run) override {
    if (!spool_ && std::exchange(scanned_, true)) reader_ = reopen();
    next_spooled_ = 0;
    plan_requests(scan.inputs);
    Batch current(scan.slots);
    Batch next(scan.slots);
    std::vector<io::TableBlock> parsed(scan.slots);
    std::uint64_t rows = 0;
    fill(current);
    first_line_ = current.blocks[0].first_line;
    Team team(current.count < 2 ? 1 : scan.threads(run));
    for (; current.count > 0 || current.failure; std::swap(current, next)) {
      team.for_each(current.count + 1, [&](std::size_t item, int /*member*/) {
        if (item > 0) {
          scan.visit(item - 1, parse(current.blocks[item - 1], parsed[item - 1]));
        } else if (!current.failure) {
          fill(next);
        }
      });
      for (std::size_t slot = 0; slot < current.count; ++slot) {
        rows += parsed[slot].lines.size();
        if (scan.collect) scan.collect(slot);
      }
      if (current.failure) std::rethrow_exception(current.failure);
      if (run.on_progress) run.on_progress(rows);
    }
  }

  void spool() override {
    if (spool_) return;
    for (std::size_t column = 0; column < names().size(); ++column) reader_->find_values(column);
    spool_.emplace();
    for (io::TextBlock block; reader_->read(block);)
      spooled_.emplace_back(spool_->write(block.text), block.first_line);
  }

 private:
  struct Batch {
    explicit Batch(std::size_t slots) : blocks(slots) {}
    std::vector<io::TextBlock> blocks;
    std::size_t count = 0;
    // Held back so that a fault on an earlier line is reported first.
    std::exception_ptr failure;
  };

  [[nodiscard]] std::unique_ptr<io::TableReader> reopen() const {
    return std::make_unique<io::TableReader>(
        file_.contents ? io::TextReader(io::bytes_in_memory(*file_.contents), file_.path.string())
                       : io::TextReader(file_.path, file_.encoding),
        options_);
  }

  // Two spellings of a name may lead to one column.
  void plan_requests(std::span<const Input> inputs) {
    requests_.clear();
    request_of_.clear();
    std::unordered_map<std::size_t, std::size_t> by_column;
    for (const std::size_t column : locate(inputs)) {
      const auto [entry, is_new] = by_column.emplace(column, requests_.size());
      if (is_new) requests_.push_back({column, io::ColumnType::text});
      if (const Input& input = inputs[request_of_.size()]; input.numeric) {
        requests_[entry->second].type = reading_of(input, reader_->first_type(column));
      }
      request_of_.push_back(entry->second);
    }
  }

  bool read(io::TextBlock& block) {
    if (!spool_) return reader_->read(block);
    if (next_spooled_ == spooled_.size()) return false;
    spool_->read(spooled_[next_spooled_].first, block.text);
    block.first_line = spooled_[next_spooled_++].second;
    return true;
  }

  void fill(Batch& batch) {
    try {
      for (batch.count = 0; batch.count < batch.blocks.size() && read(batch.blocks[batch.count]);) {
        ++batch.count;
      }
    } catch (const Error&) {
      batch.failure = std::current_exception();
    }
  }

  Chunk parse(const io::TextBlock& block, io::TableBlock& rows) const {
    reader_->parse(block, requests_, rows);
    Chunk chunk{rows.lines.size(), {}, reader_->name(), rows.lines, rows.records};
    chunk.first_row = block.first_line - first_line_;
    for (const std::size_t request : request_of_) {
      ColumnView& view = chunk.columns.emplace_back();
      if (requests_[request].type == io::ColumnType::text) {
        view.text = rows.text[request].data();
      } else {
        view.doubles = rows.numbers[request].data();
      }
    }
    return chunk;
  }

  CsvFile file_;
  io::TableOptions options_;
  std::unique_ptr<io::TableReader> reader_;
  bool scanned_ = false;
  std::optional<io::Spool> spool_;
  // Each block's place there, and its first line.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> spooled_;
  std::size_t next_spooled_ = 0;
  std::uint64_t first_line_ = 0;
  std::vector<io::ColumnRequest> requests_;
  std::vector<std::size_t> request_of_;
};

}  // namespace

std::unique_ptr<Source> open_file(const CsvFile& file, io::TableOptions options) {
  return std::make_unique<FileSource>(file, std::move(options));
}

}  // namespace suitei::regression::detail
