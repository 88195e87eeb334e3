#include "crf/analyser/lattice_features.h"

#include <utility>

#include "base/random.h"
#include "io/container/container.h"
#include "suitei/error.h"

namespace suitei::crf {
namespace {

template <class T>
std::vector<T> copy_of_array(const io::Container& file, const std::string& name) {
  const std::span<const T> values = file.array<T>(name);
  return {values.begin(), values.end()};
}

[[noreturn]] void refuse_many_weights() {
  throw InputError("the corpus has too many labels and characters for a model over words",
                   "use coarser labels");
}

}  // namespace

LatticeFeatures::LatticeFeatures(std::size_t labels, std::vector<std::uint16_t> left_labels,
                                 std::vector<std::uint16_t> right_labels)
    : labels_(labels),
      left_labels_(std::move(left_labels)),
      right_labels_(std::move(right_labels)),
      size_(first_weight()) {
  const auto table = [&](std::size_t size) {
    if (size_ + size > place_mask) refuse_many_weights();
    return static_cast<std::uint32_t>(std::exchange(size_, size_ + size));
  };
  const std::size_t starts = std::size_t{kinds} * scripts * lengths;
  shapes_ = table(starts * scripts);
  labelled_shapes_ = table(starts * labels);
  label_pairs_ = table((labels + 1) * (labels + 1));
  after_ids_ = table(right_labels_.size() * (labels + 1));
  before_ids_ = table(left_labels_.size() * (labels + 2));
}

LatticeFeatures::LatticeFeatures(const io::Container& file, std::size_t labels,
                                 const mecab::Connections& connections)
    : LatticeFeatures(labels, copy_of_array<std::uint16_t>(file, "lattice.left_labels"),
                      copy_of_array<std::uint16_t>(file, "lattice.right_labels")) {
  slots_ = copy_of_array<std::uint64_t>(file, "lattice.slots");
  const std::size_t tables = std::exchange(size_, file.count("lattice.size", place_mask));
  const auto is_label = [&](std::size_t label) { return label <= labels; };
  const auto is_inside = [&](std::uint64_t slot) { return (slot & place_mask) < size_; };
  file.require(labels > 0 && size_ >= tables && left_labels_.size() == connections.left_ids() &&
                   right_labels_.size() == connections.right_ids() &&
                   std::ranges::all_of(left_labels_, is_label) &&
                   std::ranges::all_of(right_labels_, is_label) && slots_.size() <= place_mask &&
                   std::ranges::find(slots_, 0) != slots_.end() &&
                   std::ranges::all_of(slots_, is_inside),
               "lattice");
}

void LatticeFeatures::save(io::ContainerWriter& writer) const {
  writer.add("lattice.left_labels", left_labels_);
  writer.add("lattice.right_labels", right_labels_);
  writer.add("lattice.slots", slots_);
  writer.set("lattice.size", static_cast<double>(size_));
}

std::uint64_t LatticeFeatures::hash(Key key) {
  return mix_bits(mix_bits(static_cast<std::uint64_t>(key.family) + 1) + key.value) >> place_bits;
}

std::size_t LatticeFeatures::block_size(Family family) const {
  const std::array<std::size_t, 6> sizes{4 * labels_ + 4, 3, 2, 2 * labels_ + 1, 1, 1};
  return sizes[static_cast<std::size_t>(family)];
}

std::uint32_t LatticeFeatures::add(Key key) {
  if (const std::uint32_t place = find(key); place != 0) return place;
  if (size_ + block_size(key.family) > place_mask || 4 * keys_ > place_mask) refuse_many_weights();
  if (2 * ++keys_ > slots_.size()) {
    for (const std::uint64_t slot : std::exchange(slots_, std::vector<std::uint64_t>(3 * keys_))) {
      if (slot != 0) slots_[probe(slot >> place_bits)] = slot;
    }
  }
  slots_[probe(hash(key))] = hash(key) << place_bits | size_;
  return std::exchange(size_, size_ + block_size(key.family));
}

// All the slots are fetched before any is read, so that their cache misses overlap.
void LatticeFeatures::find_context(const Characters& text, Context& context) const {
  thread_local std::vector<std::array<std::uint64_t, 4>> thread_hashes;
  auto& hashes = thread_hashes;
  hashes.assign(text.size() + 2 * Characters::padding, {});
  for_each_gram(text, [&](std::size_t at, Key key) {
    const std::uint64_t own = hashes[at][static_cast<std::size_t>(key.family)] = hash(key);
    __builtin_prefetch(&slots_[home(own)]);
  });
  context.resize(hashes.size());
  for (std::size_t at = 0; at < hashes.size(); ++at) {
    for (std::size_t family = 0; family < 4; ++family)
      context[at][family] = slots_[probe(hashes[at][family])] & place_mask;
  }
}

LatticeFeatures::Key LatticeFeatures::word_key(const mecab::Dictionary& dictionary,
                                               const mecab::Entry& entry, mecab::Origin origin) {
  if (origin >= mecab::Origin::added) return {Family::word, UINT64_MAX};
  const bool is_known = origin == mecab::Origin::known;
  const mecab::WordTable& table = is_known ? dictionary.words() : dictionary.unknown_words();
  const std::uint64_t index = &entry - table.all_entries().data();
  return {Family::word, 2 * index + (is_known ? 0 : 1)};
}

LatticeFeatures::Connection LatticeFeatures::connection(std::uint32_t right_id,
                                                        std::uint32_t left_id) const {
  const std::uint32_t before = right_labels_[right_id];
  const std::uint32_t after = left_labels_[left_id];
  const std::uint32_t into = before_ids_ + left_id * (labels_ + 2);
  return {label_pairs_ + before * (labels_ + 1) + after,
          after_ids_ + right_id * (labels_ + 1) + after, into + before, into + labels_ + 1,
          find(connection_key(right_id, left_id))};
}

}  // namespace suitei::crf
