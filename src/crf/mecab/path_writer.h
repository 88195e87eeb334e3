#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "crf/mecab/settings.h"
#include "crf/mecab/word_lattice.h"

namespace suitei::crf::mecab {

/// One of MeCab's format strings, such as "%m\t%f[0]\n", parsed once.
class NodeFormat {
 public:
  /// A node of a path, with what the directives need besides.
  struct Place {
    const WordLattice& lattice;
    const Node& node;
    /// MeCab's `stat`: 0 for a known word, 1 for an unknown one, 2 before the text and 3 after it.
    int status;
    const char* fields;
    int connection_cost;
    /// Of the path up to and with this node.
    std::int64_t path_cost;
    double probability;
  };

  /// Throws InvalidArgument for a directive that it does not know.
  explicit NodeFormat(std::string_view format);

  [[nodiscard]] bool uses(std::string_view directive) const;
  void write(const Place& place, std::string& out) const;

 private:
  struct Part {
    /// What is written before the directive.
    std::string text;
    std::string_view directive = {};
    void (*write)(const Place&, std::string&) = nullptr;
    /// For %f and %F: which fields, and what stands between them.
    std::vector<std::size_t> fields = {};
    char separator = '\t';
  };

  static void take_directive(std::string_view& format, Part& part);

  std::vector<Part> parts_;
  /// One past the last field that any part names.
  std::size_t fields_used_ = 0;
};

/// Writes a lattice's paths as MeCab would under the same settings.
class PathWriter {
 public:
  /// Reads output-format-type and its formats, bos-feature, nbest and theta.
  PathWriter(const Settings& settings, const Dictionary& dictionary);

  void write(const WordLattice& lattice, std::string& out) const;

 private:
  void write_path(const WordLattice& lattice, const WordPath& path,
                  std::span<const double> probabilities, std::string& out) const;

  /// By status, and then the one for the end of a list of paths.
  std::vector<NodeFormat> formats_;
  std::string boundary_fields_;
  std::size_t paths_;
  double theta_ = 0;
  bool needs_probabilities_ = false;
  bool needs_costs_ = false;
};

}  // namespace suitei::crf::mecab
