#include "crf/corpus/corpus_data.h"

#include "io/bytes/spool.h"

namespace suitei::crf {

void CorpusData::move_to_disk() {
  if (sequences() == 0) return;
  if (!disk.spool) disk.spool = std::make_shared<io::Spool>();
  EncodedTokens& held = *this;
  disk.places.push_back(disk.spool->write(held));
  disk.sequences += sequences();
  disk.tokens += gold.size();
  held = EncodedTokens();
}

const EncodedTokens& CorpusData::shard(std::size_t index, EncodedTokens& room) const {
  if (index == disk.places.size()) return *this;
  disk.spool->read(disk.places[index], room);
  return room;
}

void CorpusData::for_each_shard(const std::function<void(const EncodedTokens&)>& visit) const {
  EncodedTokens room;
  for (std::size_t index = 0; index < shards(); ++index) visit(shard(index, room));
}

}  // namespace suitei::crf
