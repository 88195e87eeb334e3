#include "crf/mecab/path_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "base/text.h"
#include "crf/mecab/word_graph.h"
#include "io/text/scanning.h"
#include "suitei/error.h"
#include "suitei/limits.h"

namespace suitei::crf::mecab {
namespace {

using Place = NodeFormat::Place;

void put_number(std::int64_t number, std::string& out) { out += fmt::format_int(number).c_str(); }

void put_text(const Place& at, std::size_t begin, std::size_t end, std::string& out) {
  out.append(at.lattice.text().data() + begin, end - begin);
}

void put_probability(const Place& at, std::string& out) {
  fmt::format_to(std::back_inserter(out), "{:f}", at.probability);
}

struct Directive {
  std::string_view name;
  void (*write)(const Place&, std::string&);
};

constexpr Directive directives[] = {
    {"m", [](const Place& at, std::string& out) { put_text(at, at.node.begin, at.node.end, out); }},
    {"M", [](const Place& at, std::string& out) { put_text(at, at.node.from, at.node.end, out); }},
    {"pS",
     [](const Place& at, std::string& out) { put_text(at, at.node.from, at.node.begin, out); }},
    {"H", [](const Place& at, std::string& out) { out += at.fields; }},
    {"S", [](const Place& at, std::string& out) { out += at.lattice.text(); }},
    {"L",
     [](const Place& at, std::string& out) { put_number(std::ssize(at.lattice.text()), out); }},
    {"s", [](const Place& at, std::string& out) { put_number(at.status, out); }},
    {"t", [](const Place& at, std::string& out) { put_number(at.node.category, out); }},
    {"h", [](const Place& at, std::string& out) { put_number(at.node.entry->pos_id, out); }},
    {"phl", [](const Place& at, std::string& out) { put_number(at.node.entry->left_id, out); }},
    {"phr", [](const Place& at, std::string& out) { put_number(at.node.entry->right_id, out); }},
    {"ps", [](const Place& at, std::string& out) { put_number(at.node.begin, out); }},
    {"pe", [](const Place& at, std::string& out) { put_number(at.node.end, out); }},
    {"pl", [](const Place& at, std::string& out) { put_number(at.node.end - at.node.begin, out); }},
    {"pL", [](const Place& at, std::string& out) { put_number(at.node.end - at.node.from, out); }},
    {"c", [](const Place& at, std::string& out) { put_number(at.node.entry->cost, out); }},
    {"pw", [](const Place& at, std::string& out) { put_number(at.node.entry->cost, out); }},
    {"pC", [](const Place& at, std::string& out) { put_number(at.connection_cost, out); }},
    {"pn", [](const Place& at,
              std::string& out) { put_number(at.connection_cost + at.node.entry->cost, out); }},
    {"pc", [](const Place& at, std::string& out) { put_number(at.path_cost, out); }},
    {"P", put_probability},
    {"pP", put_probability},
    {"%", [](const Place& /*at*/, std::string& out) { out += '%'; }}};

/// Removes one character, or an escape such as \t; \s is a space.
char take_character(std::string_view& format) {
  constexpr std::string_view letters = "0abtnvfrs\\";
  constexpr std::string_view meanings("\0\a\b\t\n\v\f\r \\", letters.size());
  const bool is_escaped = take(format, "\\");
  if (format.empty() || (is_escaped && !contains(letters, format[0]))) {
    throw InvalidArgument(
        fmt::format("a format has the unknown escape \\{}", printable(format, 1)));
  }
  const char character = is_escaped ? meanings[letters.find(format[0])] : format[0];
  format.remove_prefix(1);
  return character;
}

/// MeCab reads no more of a row than this.
constexpr std::size_t most_fields = 64;
/// Field i of a row runs from starts[i] up to the byte before starts[i + 1].
using FieldStarts = std::array<const char*, most_fields + 1>;

/// Finds the first `count` fields of a CSV row. Any that it lacks are empty.
void find_fields(const char* row, std::size_t count, FieldStarts& starts) {
  starts[0] = row;
  std::size_t found = 0;
  for (bool is_quoted = false; found < count && *row != '\0'; ++row) {
    is_quoted = is_quoted != (*row == '"');
    starts[found + 1] = row + 1;
    found += *row == ',' && !is_quoted ? 1 : 0;
  }
  while (found < count) starts[++found] = row + 1;
}

/// Appends a field without its quotes. One that starts with "*" does not apply, and is left out.
bool put_field(const FieldStarts& starts, std::size_t index, char separator, bool is_separated,
               std::string& out) {
  if (starts[index] == starts[index + 1]) return false;
  std::string_view field = trim_start({starts[index], starts[index + 1] - 1});
  const bool is_quoted = take(field, "\"");
  if (field.starts_with('*')) return false;
  if (is_separated) out += separator;
  if (!is_quoted) out += field;
  for (std::size_t at = 0; is_quoted && at + 1 < field.size(); at += field[at] == '"' ? 2 : 1)
    out += field[at];
  return true;
}

std::vector<std::string> chosen_formats(const Settings& settings) {
  const std::string type = settings.text("output-format-type");
  if (type == "wakati") return {"%m ", "%m ", "", "\n", ""};
  if (type == "none") return {"", "", "", "", ""};
  const std::string suffix = type.empty() ? "" : "-" + type;
  if (!type.empty() && !settings.has("node-format" + suffix)) {
    throw InvalidArgument(fmt::format("the dictionary has no output format '{}'", printable(type)),
                          "use wakati, or one that its dicrc defines as node-format-NAME");
  }
  const std::string node = settings.text("node-format" + suffix, "%m\t%H\n");
  return {node, settings.text("unk-format" + suffix, node), settings.text("bos-format" + suffix),
          settings.text("eos-format" + suffix, type.empty() ? "EOS\n" : ""),
          settings.text("eon-format" + suffix)};
}

}  // namespace

NodeFormat::NodeFormat(std::string_view format) {
  while (!format.empty()) {
    Part& part = parts_.emplace_back();
    while (!format.empty() && format[0] != '%') part.text += take_character(format);
    if (take(format, "%")) take_directive(format, part);
    for (const std::size_t index : part.fields) fields_used_ = std::max(fields_used_, index + 1);
  }
}

void NodeFormat::take_directive(std::string_view& format, Part& part) {
  for (const auto& [name, write] : directives) {
    if (!take(format, name)) continue;
    part.directive = name;
    part.write = write;
    return;
  }
  const std::string written = printable(format, 3);
  const bool has_separator = take(format, "F") && !format.empty();
  if (has_separator) part.separator = take_character(format);
  bool is_valid = (has_separator || take(format, "f")) && take(format, "[");
  for (bool has_more = is_valid; has_more; has_more = is_valid && take(format, ",")) {
    const std::optional<std::size_t> index = take_count(format);
    is_valid = index && *index < most_fields;
    part.fields.push_back(index.value_or(0));
  }
  if (!is_valid || !take(format, "]")) {
    throw InvalidArgument(fmt::format("a format has the unknown directive %{}", written),
                          "%m is the word, %H its fields, and %f[0,1] some of them");
  }
}

bool NodeFormat::uses(std::string_view directive) const {
  return std::ranges::find(parts_, directive, &Part::directive) != parts_.end();
}

void NodeFormat::write(const Place& place, std::string& out) const {
  FieldStarts starts;
  find_fields(place.fields, fields_used_, starts);
  for (const Part& part : parts_) {
    for (const char character : part.text) out += character;
    if (part.write != nullptr) part.write(place, out);
    bool follows_a_field = false;
    for (const std::size_t index : part.fields) {
      follows_a_field = put_field(starts, index, part.separator, follows_a_field, out);
    }
  }
}

PathWriter::PathWriter(const Settings& settings, const Dictionary& dictionary)
    : boundary_fields_(settings.text("bos-feature")), paths_(settings.count("nbest", 1)) {
  for (const std::string& format : chosen_formats(settings)) formats_.emplace_back(format);
  const auto uses = [&](std::string_view directive) {
    return std::ranges::any_of(formats_,
                               [&](const NodeFormat& one) { return one.uses(directive); });
  };
  needs_probabilities_ = uses("P") || uses("pP");
  needs_costs_ = uses("pC") || uses("pn") || uses("pc");
  if (uses("h") && !dictionary.is_compiled()) {
    throw InvalidArgument("%h needs a compiled dictionary; pos-id.def is not read");
  }
  if (paths_ > limits::crf_nbest) {
    throw InvalidArgument(fmt::format("nbest must be at most {}", limits::crf_nbest));
  }
  const std::string theta = settings.text("theta", "0.75");
  std::string_view digits = theta;
  theta_ = take_number(digits).value_or(-1);
  if (!digits.empty() || !(theta_ >= 0 && theta_ <= 1e6)) {
    throw InvalidArgument(fmt::format("theta must be from 0 to 1e6, not '{}'", printable(theta)));
  }
}

void PathWriter::write(const WordLattice& lattice, std::string& out) const {
  std::vector<double> probabilities;
  if (needs_probabilities_) probabilities = word_probabilities(lattice, theta_);
  if (paths_ == 1) {
    thread_local WordPath path;
    lattice.best_path(path);
    return write_path(lattice, path, probabilities, out);
  }
  lattice.for_best_paths(
      paths_, [&](const WordPath& path) { write_path(lattice, path, probabilities, out); });
  formats_.back().write({lattice, lattice.nodes().back(), 4, "", 0, 0, 0}, out);
}

void PathWriter::write_path(const WordLattice& lattice, const WordPath& path,
                            std::span<const double> probabilities, std::string& out) const {
  const std::span<const Node> nodes = lattice.nodes();
  std::int64_t cost = 0;
  for (std::size_t step = 0; step < path.size(); ++step) {
    const Node& node = nodes[path[step]];
    const int connection =
        needs_costs_ && step > 0 ? lattice.connection_cost(nodes[path[step - 1]], node) : 0;
    cost += connection + node.entry->cost;
    int status = step == 0 ? 2 : 3;
    const char* fields = boundary_fields_.c_str();
    if (node.origin != Origin::boundary) {
      status = node.origin == Origin::known ? 0 : 1;
      fields = lattice.fields(node);
    }
    const double probability = probabilities.empty() ? 0 : probabilities[path[step]];
    formats_[status].write({lattice, node, status, fields, connection, cost, probability}, out);
  }
}

}  // namespace suitei::crf::mecab
