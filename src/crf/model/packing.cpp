#include "crf/model/packing.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <numeric>
#include <utility>

#include "crf/features/resources.h"
#include "io/bytes/byte_source.h"
#include "io/bytes/varint.h"
#include "io/container/container.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

constexpr std::string_view packed_kind = "packed crf";
constexpr std::size_t longest_shared_prefix = 127;
constexpr int exponent_offset = 1100;

/// Like things lie together, which helps deflate.
struct PackedStreams {
  std::string shared, sizes, names;
  std::string counts, exponents, cells, codes;
};

/// A weight is its code times a power of two that the row shares. Long rows are those of frequent
/// attributes, and get more digits.
void pack_row(const ModelData& model, Range row, PackedStreams& streams) {
  const std::span weights = model.weights.subspan(row.begin, row.size());
  double largest = 0;
  for (const double weight : weights) largest = std::max(largest, std::abs(weight));
  const double top_code = weights.size() >= 4 ? 127 : 15;
  const int exponent = largest == 0 ? 0 : std::ilogb(std::max(largest / top_code, 1e-300)) + 1;
  std::size_t count = 0;
  std::uint32_t next_cell = 0;
  for (std::size_t k = row.begin; k < row.end; ++k) {
    const long code = std::lround(std::ldexp(model.weights[k], -exponent));
    if (code == 0) continue;
    io::put_varint(streams.cells, model.rows.cells[k] - next_cell);
    next_cell = model.rows.cells[k] + 1;
    streams.codes += static_cast<char>(code);
    ++count;
  }
  io::put_varint(streams.counts, count);
  io::put_varint(streams.exponents, exponent + exponent_offset);
}

std::string gzipped(std::string_view bytes) {
  if (bytes.size() > UINT32_MAX / 2) throw InvalidArgument("the model is too large to compress");
  z_stream stream{};
  constexpr int gzip_window = 16 + MAX_WBITS;
  if (deflateInit2(&stream, 6, Z_DEFLATED, gzip_window, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string out(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  deflate(&stream, Z_FINISH);
  out.resize(stream.total_out);
  deflateEnd(&stream);
  return out;
}

/// `attributes` are those to keep, in the order of their names.
std::string pack_model(const ModelData& model, std::span<const std::uint32_t> attributes) {
  PackedStreams streams;
  std::string_view previous;
  for (const std::uint32_t attribute : attributes) {
    const std::string_view name = model.attributes[attribute];
    const std::size_t shared =
        std::ranges::mismatch(name, previous.substr(0, longest_shared_prefix)).in1 - name.begin();
    io::put_varint(streams.shared, shared);
    io::put_varint(streams.sizes, name.size() - shared);
    streams.names += name.substr(shared);
    pack_row(model, model.rows.row(attribute), streams);
    previous = name;
  }
  pack_row(model, model.rows.transition_row(), streams);
  io::ContainerWriter writer(packed_kind);
  save_template(model.features, writer);
  writer.add("shared", streams.shared);
  writer.add("sizes", streams.sizes);
  writer.add("names", streams.names);
  writer.add("counts", streams.counts);
  writer.add("exponents", streams.exponents);
  writer.add("cells", streams.cells);
  writer.add("codes", streams.codes);
  return gzipped(writer.to_bytes());
}

/// A model's attributes, to be kept in order of the length of their rows of weights.
class Shrinker {
 public:
  explicit Shrinker(const ModelData& model)
      : model_(model), by_name_(model.attributes.size()), ranks_(by_name_.size()) {
    std::vector<double> squares(by_name_.size());
    for (std::size_t row = 0; row < squares.size(); ++row) {
      for (auto [k, end] = model.rows.row(row); k < end; ++k)
        squares[row] += model.weights[k] * model.weights[k];
    }
    // Dense attributes occur at nearly every token, so their weights matter however small they are.
    for (const std::string& name : model.features.resources().dense_attributes()) {
      const std::uint32_t row = model.attributes.find(name);
      if (row != StringIndex::absent) squares[row] = HUGE_VAL;
    }
    std::iota(by_name_.begin(), by_name_.end(), 0);
    std::ranges::stable_sort(by_name_, std::greater{},
                             [&](std::uint32_t row) { return squares[row]; });
    for (std::size_t rank = 0; rank < by_name_.size(); ++rank) ranks_[by_name_[rank]] = rank;
    std::erase_if(by_name_, [&](std::uint32_t row) { return squares[row] == 0; });
    std::ranges::sort(by_name_, {}, [&](std::uint32_t row) { return model.attributes[row]; });
  }

  struct Attempt {
    std::size_t attributes;
    std::size_t bytes;
    ModelData model;
  };

  [[nodiscard]] std::size_t attributes() const { return by_name_.size(); }

  /// Its model has only what saving needs.
  [[nodiscard]] Attempt keep(std::size_t count) const {
    std::vector<std::uint32_t> kept;
    std::ranges::copy_if(by_name_, std::back_inserter(kept),
                         [&](std::uint32_t row) { return ranks_[row] < count; });
    ModelData small;
    small.labels = model_.labels;
    small.columns = model_.columns;
    small.estimate = model_.estimate == Estimate::bayes ? Estimate::map : model_.estimate;
    small.metadata = model_.metadata;
    small.nested = small.keep(std::string(model_.nested.begin(), model_.nested.end()));
    small.packed = small.keep(pack_model(model_, kept));
    const std::size_t bytes = Model(std::make_shared<const ModelData>(small)).to_bytes().size();
    return {count, bytes, std::move(small)};
  }

 private:
  const ModelData& model_;
  std::vector<std::uint32_t> by_name_;
  std::vector<std::uint32_t> ranks_;
};

class PackedReader {
 public:
  PackedReader(const io::Container& container, const char* name) : container_(container) {
    const std::span<const char> bytes = container.array<char>(name);
    rest_ = {bytes.data(), bytes.size()};
  }

  [[nodiscard]] bool done() const { return rest_.empty(); }

  std::string_view take_bytes(std::size_t size) {
    container_.require(size <= rest_.size(), "packed weights");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::uint32_t take_number(std::uint32_t most = UINT32_MAX) {
    const std::optional<std::uint64_t> number = io::take_varint(rest_);
    container_.require(number && *number <= most, "packed weights");
    return *number;
  }

 private:
  const io::Container& container_;
  std::string_view rest_;
};

StringTable unpack_names(const io::Container& container) {
  PackedReader shared(container, "shared");
  PackedReader sizes(container, "sizes");
  PackedReader rests(container, "names");
  require_memory(
      static_cast<double>(container.array<char>("shared").size() * (longest_shared_prefix + 32)),
      "opening the model");
  StringTable names;
  for (std::string name; !shared.done();) {
    name.resize(shared.take_number(std::min(name.size(), longest_shared_prefix)));
    names.intern(name += rests.take_bytes(sizes.take_number()));
  }
  return names;
}

}  // namespace

void unpack_model(ModelData& model, const std::string& source) {
  const auto inflated =
      io::gunzip(io::bytes_in_memory({model.packed.begin(), model.packed.end()}), source);
  const io::Container container(io::Blob::hold(io::read_all(*inflated), source));
  container.require_kind(packed_kind);
  model.features = load_template(container);
  model.attributes = model.keep(unpack_names(container)).index();

  PackedReader counts(container, "counts");
  PackedReader exponents(container, "exponents");
  PackedReader gaps(container, "cells");
  PackedReader codes(container, "codes");
  std::vector<std::uint32_t> starts = {0};
  std::vector<std::uint32_t> cells;
  std::vector<double> weights;
  while (!counts.done()) {
    const int exponent =
        static_cast<int>(exponents.take_number(2 * exponent_offset)) - exponent_offset;
    std::uint32_t next_cell = 0;
    for (const char code : codes.take_bytes(counts.take_number())) {
      cells.push_back(next_cell + gaps.take_number());
      next_cell = cells.back() + 1;
      weights.push_back(std::ldexp(static_cast<std::int8_t>(code), exponent));
    }
    starts.push_back(cells.size());
  }
  model.rows.starts = model.keep(std::move(starts));
  model.rows.cells = model.keep(std::move(cells));
  model.weights = model.keep(std::move(weights));
}

Model Model::within_size(std::size_t bytes) const {
  const std::size_t size = to_bytes().size();
  if (size <= bytes) return *this;
  ModelData data = *data_;
  if (!data.nested.empty()) {
    // The two models share the room as they did before.
    constexpr double least_share = 2000;
    const double share = static_cast<double>(data.nested.size()) / static_cast<double>(size);
    const auto room = static_cast<std::size_t>(least_share + share * static_cast<double>(bytes));
    data.nested = data.keep(
        from_bytes({data.nested.begin(), data.nested.end()}).within_size(room).to_bytes());
  }
  const Shrinker shrinker(data);
  Shrinker::Attempt fits = shrinker.keep(0);
  if (fits.bytes > bytes) {
    throw InvalidArgument(
        fmt::format("the model takes {} bytes even without its features", fits.bytes),
        "allow more, or train it with fewer vectors or a smaller lexicon");
  }
  Shrinker::Attempt large = shrinker.keep(shrinker.attributes());
  if (large.bytes <= bytes) fits = large;
  // Size grows almost evenly with the attributes. Aiming a little low makes the guesses fit.
  const double target = 0.99 * static_cast<double>(bytes);
  for (int round = 0; round < 8 && fits.attributes + 1 < large.attributes &&
                      static_cast<double>(fits.bytes) < 0.98 * target;
       ++round) {
    const double share =
        (target - static_cast<double>(fits.bytes)) / static_cast<double>(large.bytes - fits.bytes);
    const auto step =
        static_cast<std::size_t>(share * static_cast<double>(large.attributes - fits.attributes));
    Shrinker::Attempt next = shrinker.keep(fits.attributes + std::max<std::size_t>(step, 1));
    (next.bytes <= bytes ? fits : large) = std::move(next);
  }
  unpack_model(fits.model, "model");
  return seal(std::move(fits.model));
}

}  // namespace suitei::crf
