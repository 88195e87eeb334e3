#include <unistd.h>

#include <array>
#include <fstream>
#include <string>
#include <vector>

#include "crf/mecab/compile.h"
#include "crf/mecab/path_writer.h"
#include "suitei/crf/interop.h"
#include "suitei/crf/segment.h"
#include "targets.h"

namespace suitei::fuzz {
namespace {

namespace mecab = crf::mecab;

struct DictionaryFile {
  std::string_view name;
  std::string_view text;
};

constexpr std::array<DictionaryFile, 5> mecab_sources{
    {{"matrix.def", "2 2\n0 1 -7\n1 1 50\n"},
     {"char.def", "DEFAULT 0 1 0\nSPACE 0 1 0\nKANA 1 1 2 # c\n0x20 SPACE\n0x30A1..0x30FF KANA\n"},
     {"unk.def", "DEFAULT,1,1,900,記号\nSPACE,1,1,900,空白\nKANA,1,0,800,名詞,*\n"},
     {"words.csv", "東京,1,1,100,名詞,\"a,\"\"b\"\n東,0,1,3,名詞\n東,1,1,3,姓\n"},
     {"dicrc", "; c\nnode-format = %m\\t%F-[0,1]%pP %pc\\n\nnbest = 2\ntheta = 0.1\n"}}};
constexpr std::array<std::string_view, 4> mecab_compiled_names{"matrix.bin", "char.bin", "unk.dic",
                                                               "sys.dic"};

/// A folder with the sources, which is removed at the end.
class DictionaryFolder {
 public:
  DictionaryFolder() {
    std::filesystem::create_directory(path);
    for (const auto& [name, text] : mecab_sources) write(name, text);
  }
  ~DictionaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
  DictionaryFolder(const DictionaryFolder&) = delete;
  DictionaryFolder& operator=(const DictionaryFolder&) = delete;

  void write(std::string_view name, std::string_view bytes) const {
    std::ofstream(path / name, std::ios::binary) << bytes;
  }

  const std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("suitei-fuzz-mecab-" + std::to_string(getpid()));
};

std::vector<std::string> compiled_files() {
  const DictionaryFolder folder;
  const io::Blob matrix = mecab::compile_connections(folder.path / "matrix.def");
  const mecab::Connections connections(matrix);
  return {std::string(matrix.bytes()),
          std::string(mecab::compile_characters(folder.path / "char.def").bytes()),
          std::string(mecab::compile_words(folder.path / "unk.def", connections).bytes()),
          std::string(mecab::compile_words(folder.path, connections).bytes())};
}

void analyse_with(const DictionaryFolder& folder, std::string_view text) {
  mecab::Settings settings;
  settings.read(folder.path / "dicrc");
  if (settings.count("nbest", 1) > 20) return;
  const auto dictionary = mecab::Dictionary::open(folder.path);
  mecab::WordLattice lattice;
  const mecab::PathWriter writer(settings, dictionary);
  for (const std::string_view line : {text.substr(0, 200), std::string_view("東京 ガス🍣東 ")}) {
    lattice.load(dictionary, line);
    mecab::WordPath path;
    lattice.best_path(path);
    for (std::size_t step = 1; step < path.size(); ++step) {
      expect(lattice.nodes()[path[step]].from == lattice.nodes()[path[step - 1]].end,
             "each word follows the one before");
    }
    std::string out;
    writer.write(lattice, out);
  }
  const crf::Tagger tagger(crf::open_model(folder.path));
  static_cast<void>(tagger.tag_text("東京 ガス🍣東 ", {.entries = true, .nbest = 2, .samples = 1}));
}

crf::Model trained_over(const DictionaryFolder& folder) {
  crf::SegmentedText text{std::vector<crf::Sequence>(2), {folder.path}};
  text.sentences[0].add_token().add_column("東京").add_label("名詞");
  text.sentences[1].add_token().add_column("東").add_label("姓");
  text.sentences[1].add_token().add_column("ガス").add_label("名詞");
  crf::TrainOptions options;
  options.threads = 1;
  options.max_iterations = 1;
  return crf::train_over_dictionary(text, options).model;
}

const std::string& lattice_model() {
  static const std::string whole = trained_over(DictionaryFolder()).to_bytes();
  return whole;
}

std::size_t lattice_header_size() { return lattice_model().find("}}") + 2; }

/// A whole model is too large for an input. So the input replaces its header, and after that each
/// four bytes say where to write a fifth.
void run_lattice_model(std::string_view input) {
  std::string bytes = lattice_model();
  input.remove_prefix(input.copy(bytes.data(), lattice_header_size()));
  for (; input.size() >= 5; input.remove_prefix(5)) {
    std::uint32_t at = 0;
    input.copy(reinterpret_cast<char*>(&at), sizeof at);
    bytes[at % bytes.size()] = input[4];
  }
  const crf::Tagger tagger(crf::Model::from_bytes(with_checksum(bytes)));
  static_cast<void>(tagger.tag_text("東京 ガス🍣東 ", {.entries = true, .nbest = 2}));
}

// In these two targets the first byte says which file the rest replaces.

void run_mecab_source(std::string_view input) {
  const DictionaryFolder folder;
  const std::size_t file = take_choice(input, mecab_sources.size());
  // Two large counts of ids would only ask for gigabytes.
  if (file == 0 && input.substr(0, input.find('\n', input.find_first_of("123456789"))).size() > 8)
    return;
  folder.write(mecab_sources[file].name, input);
  analyse_with(folder, input);
}

void run_mecab_compiled(std::string_view input) {
  static const std::vector<std::string> whole = compiled_files();
  const DictionaryFolder folder;
  const std::size_t changed = take_choice(input, whole.size());
  for (std::size_t file = 0; file < whole.size(); ++file) {
    std::string bytes(file == changed ? input : whole[file]);
    // char.bin has a fixed size, too large for an input, so only its start is replaced.
    if (file == 1 && bytes.size() < whole[file].size()) bytes += whole[file].substr(bytes.size());
    folder.write(mecab_compiled_names[file], bytes);
  }
  analyse_with(folder, input);
  // Only training walks the whole trie.
  if (changed == 3) static_cast<void>(trained_over(folder));
}

std::vector<std::string> mecab_source_seeds() {
  std::vector<std::string> seeds;
  for (const DictionaryFile& file : mecab_sources)
    seeds.push_back(static_cast<char>(seeds.size()) + std::string(file.text));
  return seeds;
}

std::vector<std::string> mecab_compiled_seeds() {
  std::vector<std::string> seeds = compiled_files();
  seeds[1].resize(1000);
  for (char file = 0; std::string & seed : seeds) seed.insert(seed.begin(), file++);
  return seeds;
}

}  // namespace

std::vector<Target> mecab_targets() {
  return {{"mecab_source", run_mecab_source, mecab_source_seeds},
          {"mecab_compiled", run_mecab_compiled, mecab_compiled_seeds},
          {"lattice_model", run_lattice_model,
           [] { return std::vector{lattice_model().substr(0, lattice_header_size())}; }}};
}

}  // namespace suitei::fuzz
