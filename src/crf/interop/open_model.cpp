#include <array>
#include <utility>

#include "crf/analyser/lattice_analyser.h"
#include "crf/interop/formats.h"
#include "crf/model/model_data.h"
#include "io/bytes/atomic_file.h"
#include "io/bytes/byte_source.h"
#include "io/container/container.h"
#include "suitei/crf/interop.h"
#include "suitei/error.h"

namespace suitei::interop {
namespace {

using crf::ModelFormat;

constexpr const char* imported_key = "imported_from";

struct ForeignFormat {
  ModelFormat format;
  bool (*recognises)(std::string_view bytes);
  crf::Model (*read)(std::string_view bytes, const std::string& source);
  std::string (*write)(const crf::Model& model);
};

constexpr std::array<ForeignFormat, 4> foreign_formats = {{
    {ModelFormat::crfsuite, is_crfsuite, read_crfsuite, write_crfsuite},
    {ModelFormat::crfpp_text, is_crfpp_text, read_crfpp_text, write_crfpp_text},
    {ModelFormat::crfpp_binary, is_crfpp_binary, read_crfpp_binary, write_crfpp_binary},
    {ModelFormat::wapiti, is_wapiti, read_wapiti, write_wapiti},
}};

}  // namespace

crf::Model open_blob(const io::Blob& blob) {
  if (io::Container::recognises(blob.bytes())) return crf::read_model(io::Container(blob));
  for (const ForeignFormat& foreign : foreign_formats) {
    if (!foreign.recognises(blob.bytes())) continue;
    return foreign.read(blob.bytes(), blob.name())
        .with_metadata(imported_key, std::string(to_string(foreign.format)));
  }
  if (blob.bytes().empty()) throw InputError({blob.name()}, "the model file is empty");
  throw InputError({blob.name()}, "this is not a model of suitei, CRFsuite, CRF++ or Wapiti",
                   "check that the model comes before the data, and that its file is whole");
}

}  // namespace suitei::interop

namespace suitei::crf {

Model open_model(const std::filesystem::path& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
    return model_of(std::make_shared<LatticeAnalyser>(mecab::Dictionary::open(path)));
  return interop::open_blob(io::Blob::open(path));
}

Model open_model_bytes(std::string bytes, std::string name) {
  if (bytes.starts_with("\x1f\x8b")) {
    bytes = io::read_all(*io::gunzip(io::bytes_in_memory(std::move(bytes)), name));
  }
  return interop::open_blob(io::Blob::hold(std::move(bytes), std::move(name)));
}

std::string to_bytes(const Model& model, ModelFormat format) {
  for (const interop::ForeignFormat& foreign : interop::foreign_formats) {
    if (foreign.format != format) continue;
    if (lattice_analyser_of(model.feature_template().resources()) != nullptr)
      throw InvalidArgument("no other toolkit's model file can hold a MeCab dictionary");
    return foreign.write(model);
  }
  return model.to_bytes();
}

void save_as(const Model& model, ModelFormat format, const std::filesystem::path& path) {
  format == ModelFormat::suitei ? model.save(path) : io::write_file(path, to_bytes(model, format));
}

ModelFormat source_format(const Model& model) {
  const auto fact = model.metadata().find(interop::imported_key);
  for (const interop::ForeignFormat& foreign : interop::foreign_formats) {
    if (fact != model.metadata().end() && fact->second == to_string(foreign.format))
      return foreign.format;
  }
  return ModelFormat::suitei;
}

}  // namespace suitei::crf
