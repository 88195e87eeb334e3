// Random annotated texts, written as each tool writes them, are read back exactly or refused.

#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "crf/formats/annotations/reading.h"

namespace suitei::crf {
namespace {

using nlohmann::json;

/// A word or a gap, with its length in each unit, so that the test shares no counting with the
/// reader.
struct Symbol {
  std::string_view text;
  int code_points;
  int utf16;
};

constexpr std::array<Symbol, 9> sample_words{{{"Ada", 3, 3},
                                              {"Oslo", 4, 4},
                                              {"a", 1, 1},
                                              {"caf\u00e9", 4, 4},
                                              {"東京", 2, 2},
                                              {"は", 1, 1},
                                              {"😀", 1, 2},
                                              {"𠮷田", 2, 3},
                                              {"\"", 1, 1}}};
constexpr std::array<Symbol, 5> sample_gaps{
    {{" ", 1, 1}, {" ", 1, 1}, {"\r\n", 2, 2}, {"\n", 1, 1}, {"\u3000", 1, 1}}};

struct Position {
  std::size_t byte = 0;
  int code_points = 0;
  int utf16 = 0;
  int crlfs = 0;
};

struct Mention {
  Position start;
  Position end;
  std::string type;
};

struct Example {
  std::string text;
  std::vector<Mention> entities;
  bool is_annotated = true;
};

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  std::size_t below(std::size_t count) { return engine_() % count; }
  bool one_in(std::size_t count) { return below(count) == 0; }

 private:
  std::mt19937 engine_;
};

/// Its entities are whole words, and may nest or overlap. Its number keeps its text distinct.
Example random_example(Dice& dice, std::size_t number) {
  Example example{.text = {}, .entities = {}, .is_annotated = !dice.one_in(5)};
  Position at;
  const auto append = [&](const Symbol& symbol) {
    example.text += symbol.text;
    at = {example.text.size(), at.code_points + symbol.code_points, at.utf16 + symbol.utf16,
          at.crlfs + (symbol.text == "\r\n" ? 1 : 0)};
  };
  std::vector<std::pair<Position, Position>> words(number == 0 ? dice.below(3) : 1 + dice.below(8));
  for (auto& [start, end] : words) {
    start = at;
    append(sample_words[dice.below(sample_words.size())]);
    end = at;
    append(sample_gaps[dice.below(sample_gaps.size())]);
  }
  example.text.append(number, '.');
  for (std::size_t count = words.empty() ? 0 : dice.below(4); count > 0; --count) {
    const std::size_t first = dice.below(words.size());
    const std::size_t last = std::min(first + dice.below(3), words.size() - 1);
    example.entities.push_back(
        {words[first].first, words[last].second, dice.one_in(2) ? "PER" : "地名"});
  }
  return example;
}

/// How one file is written.
struct Style {
  bool utf16 = false;
  bool crlf_is_one = false;
  /// Whether the texts were imported with labels, which the tool has kept.
  bool has_stale_labels = false;

  [[nodiscard]] int offset(const Position& at) const {
    return (utf16 ? at.utf16 : at.code_points) - (crlf_is_one ? at.crlfs : 0);
  }
};

std::string text_of(const Example& example, const Mention& entity) {
  return example.text.substr(entity.start.byte, entity.end.byte - entity.start.byte);
}

json triples(const Example& example, const Style& style) {
  json list = json::array();
  for (const auto& [start, end, type] : example.entities) {
    list.push_back({style.offset(start), style.offset(end), type});
  }
  return list;
}

json objects(const Example& example, const Style& style, const std::string& suffix = "") {
  json list = json::array();
  for (const auto& [start, end, type] : example.entities) {
    list.push_back({{"start" + suffix, style.offset(start)},
                    {"end" + suffix, style.offset(end)},
                    {"label", type}});
  }
  return list;
}

json regions(const Example& example, const Style& style) {
  json list = json::array();
  for (const Mention& entity : example.entities) {
    list.push_back({{"start", style.offset(entity.start)},
                    {"end", style.offset(entity.end)},
                    {"text", text_of(example, entity)},
                    {"labels", json::array({entity.type})}});
  }
  return list;
}

/// The record as it was imported, which every tool but spaCy gives back.
json imported(const Example& example, const Style& style, const char* stale_key) {
  json record{{"text", example.text}, {"source", "mail"}, {"meta", {{"tags", {"x", "y"}}}}};
  if (style.has_stale_labels && !example.text.empty()) {
    record[stale_key] = json::array({{{"start", 0}, {"end", 1}, {"label", "STALE"}}});
  }
  return record;
}

/// Appends what one tool writes for an example; the argument before the last is its number.
using Writer = void (*)(const Example&, Style, std::size_t, json&);

void write_doccano(const Example& example, Style style, std::size_t id, json& file) {
  if (!example.is_annotated) return;  // Only approved texts are exported.
  style.utf16 = true;
  style.crlf_is_one = false;
  json& record = file.emplace_back(imported(example, style, "spans"));
  record.update({{"id", id}, {"label", triples(example, style)}, {"Comments", json::array()}});
}

void write_doccano_relations(const Example& example, Style style, std::size_t id, json& file) {
  if (!example.is_annotated) return;
  style.utf16 = true;
  style.crlf_is_one = false;
  json& record = file.emplace_back(imported(example, style, "label"));
  record.update(
      {{"id", id}, {"entities", objects(example, style, "_offset")}, {"relations", json::array()}});
}

void write_label_studio(const Example& example, Style style, std::size_t id, json& file) {
  json results = json::array({{{"from_name", "mood"}, {"value", {{"choices", {"good"}}}}}});
  for (const json& value : regions(example, style)) {
    results.push_back({{"from_name", "ner"}, {"to_name", "text"}, {"value", value}});
  }
  json annotations = json::array();
  if (example.is_annotated) annotations.push_back({{"result", results}});
  if (id % 2 == 0) annotations.push_back({{"result", json::array()}, {"was_cancelled", true}});
  file.push_back({{"id", id},
                  {"data", imported(example, style, "label")},
                  {"annotations", annotations},
                  {"predictions", json::array({{{"result", results}}})}});
}

void write_json_min(const Example& example, Style style, std::size_t id, json& file) {
  json record = imported(example, style, "label");
  record.update({{"id", id}, {"annotation_id", nullptr}, {"created_at", "2024-01-31"}});
  json earlier = record;
  earlier["annotation_id"] = id;
  if (example.is_annotated) record["annotation_id"] = 100 + id;
  if (example.is_annotated && !example.entities.empty()) record["ner"] = regions(example, style);
  file.push_back(record);
  if (example.is_annotated && id % 2 == 0) file.push_back(earlier);
}

void write_prodigy(const Example& example, Style style, std::size_t id, json& file) {
  json& record = file.emplace_back(imported(example, style, "entities"));
  record.update({{"_input_hash", id},
                 {"_view_id", "ner_manual"},
                 {"answer", example.is_annotated ? "accept" : "ignore"}});
  if (!example.entities.empty() || id % 2 == 0) record["spans"] = objects(example, {});
}

void write_spacy_pair(const Example& example, Style /*style*/, std::size_t /*id*/, json& file) {
  json labels{{"cats", {{"NEWS", 1}}}};
  if (example.is_annotated) labels["entities"] = triples(example, {});
  file.push_back(json::array({example.text, labels}));
}

void write_spacy_doc(const Example& example, Style /*style*/, std::size_t /*id*/, json& file) {
  const json token{{"id", 0}, {"start", 0}, {"end", 1}, {"tag", "NN"}};
  json& record = file.emplace_back(json{{"text", example.text}, {"tokens", json::array({token})}});
  if (example.is_annotated) record["ents"] = objects(example, {});
}

/// The datasets library stores a list of objects as a list for each field.
void write_dataset(const Example& example, Style /*style*/, std::size_t id, json& file) {
  json columns{{"start", json::array()}, {"end", json::array()}, {"label", json::array()}};
  for (const json& span : objects(example, {})) {
    for (const auto& [key, value] : span.items()) columns[key].push_back(value);
  }
  file.push_back(
      {{"id", id}, {"text", example.text}, {"entities", example.is_annotated ? columns : json()}});
}

void write_ner_annotator(const Example& example, Style /*style*/, std::size_t /*id*/, json& file) {
  if (file.empty()) file.push_back({{"classes", {"PER", "地名"}}, {"annotations", json::array()}});
  const json pair = json::array({example.text, {{"entities", triples(example, {.utf16 = true})}}});
  file[0]["annotations"].push_back(example.is_annotated ? pair : json());
}

void write_plain(const Example& example, Style style, std::size_t /*id*/, json& file) {
  json& record = file.emplace_back(imported(example, style, "predicted"));
  record["label"] = "positive";
  if (example.is_annotated) record["spans"] = objects(example, {});
}

Reading through_json(const std::vector<Example>& examples, Writer write, const Style& style,
                     Dice& dice) {
  json file = json::array();
  for (std::size_t i = 0; i < examples.size(); ++i) write(examples[i], style, i, file);
  const bool escapes = dice.one_in(2);
  if (dice.one_in(2)) return read_json(file.dump(dice.one_in(2) ? 1 : -1, ' ', escapes));
  std::string lines;
  for (const json& record : file) lines += record.dump(-1, ' ', escapes) + "\r\n";
  return read_json(lines);
}

Reading through_brat(const std::vector<Example>& examples, Style style) {
  style.utf16 = false;
  const test::ScratchDirectory folder;
  for (std::size_t i = 0; i < examples.size(); ++i) {
    std::string lines = "#1\tAnnotatorNotes T1\tsure\n";
    for (const Mention& entity : examples[i].entities) {
      std::string text = text_of(examples[i], entity);
      std::ranges::replace_if(text, [](char c) { return c == '\r' || c == '\n'; }, ' ');
      lines += fmt::format("T1\t{} {} {}\t{}\n", entity.type, style.offset(entity.start),
                           style.offset(entity.end), text);
    }
    static_cast<void>(folder.write(fmt::format("{}.txt", i), examples[i].text));
    if (examples[i].is_annotated) static_cast<void>(folder.write(fmt::format("{}.ann", i), lines));
  }
  return read_path(folder.path());
}

using Spans = std::vector<std::pair<std::string, std::vector<Span>>>;

Spans spans_of(const std::vector<Example>& examples) {
  Spans all;
  for (const Example& example : examples) {
    if (!example.is_annotated) continue;
    std::vector<Span>& spans = all.emplace_back(example.text, std::vector<Span>()).second;
    for (const auto& [start, end, type] : example.entities)
      spans.push_back({{start.byte, end.byte}, type});
  }
  return all;
}

Spans spans_of(const Reading& reading) {
  Spans all;
  for (const Document& document : reading.documents)
    all.emplace_back(document.text, document.spans.value());
  return all;
}

TEST(RoundTrip, EachToolsSpansAreReadExactlyOrRefused) {
  const std::map<std::string, Writer> writers{{"doccano", write_doccano},
                                              {"doccano with relations", write_doccano_relations},
                                              {"Label Studio", write_label_studio},
                                              {"JSON-MIN", write_json_min},
                                              {"Prodigy", write_prodigy},
                                              {"spaCy's pairs", write_spacy_pair},
                                              {"spaCy's Doc", write_spacy_doc},
                                              {"datasets", write_dataset},
                                              {"NER Annotator", write_ner_annotator},
                                              {"plain", write_plain},
                                              {"brat", nullptr}};
  for (const auto& [tool, write] : writers) {
    for (unsigned seed = 0; seed < 150; ++seed) {
      Dice dice(seed);
      std::vector<Example> examples;
      for (std::size_t count = 1 + dice.below(8); examples.size() < count;) {
        examples.push_back(random_example(dice, examples.size()));
      }
      const Style style{dice.one_in(2), dice.one_in(2), dice.one_in(3)};
      const Reading reading = write == nullptr ? through_brat(examples, style)
                                               : through_json(examples, write, style, dice);
      const Spans expected = spans_of(examples);
      if (reading.error.empty()) {
        ASSERT_EQ(spans_of(reading), expected)
            << tool << ", seed " << seed << ": " << reading.summary();
      } else {
        // A file that has annotations, and none but its tool's, is never refused.
        ASSERT_TRUE(expected.empty() || style.has_stale_labels)
            << tool << ", seed " << seed << ": " << reading.error;
      }
    }
  }
}

TEST(RoundTrip, TokensKeepTheirLabels) {
  const std::vector<std::string> names{"O", "B-PER", "I-PER"};
  for (unsigned seed = 0; seed < 100; ++seed) {
    Dice dice(seed);
    const bool is_numbered = dice.one_in(2);
    std::vector<std::pair<std::string, std::string>> expected;
    std::string file;
    for (std::size_t count = 1 + dice.below(5); count > 0; --count) {
      json record{{"id", "7"}, {"tokens", json::array()}, {"ner_tags", json::array()}};
      const bool is_annotated = count == 1 || !dice.one_in(4);
      for (std::size_t size = dice.below(6); size > 0; --size) {
        const std::string word(sample_words[dice.below(sample_words.size())].text);
        const std::size_t tag = dice.below(names.size());
        record["tokens"].push_back(word);
        record["pos_tags"].push_back(dice.below(40));
        record["ner_tags"].push_back(is_numbered ? json(tag) : json(names[tag]));
        if (is_annotated) expected.emplace_back(word, names[tag]);
      }
      if (!is_annotated) record["ner_tags"] = nullptr;
      file += record.dump() + "\n";
    }
    const Reading reading = read_json(file, {.label_names = names});
    ASSERT_EQ(reading.error, "") << file;
    std::vector<std::pair<std::string, std::string>> found;
    for (const Document& document : reading.documents) {
      for (std::size_t t = 0; t < document.tokens.size(); ++t) {
        found.emplace_back(document.tokens[t].of(document.text), document.labels.at(t));
      }
    }
    ASSERT_EQ(found, expected) << file;
  }
}

}  // namespace
}  // namespace suitei::crf
