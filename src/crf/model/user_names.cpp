#include "crf/model/user_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/text.h"
#include "crf/features/resources.h"
#include "crf/features/word_forms.h"
#include "crf/model/model_data.h"
#include "crf/text/dictionary_file.h"
#include "crf/text/unicode.h"

namespace suitei::crf {
namespace {

std::string spelling_of(std::string_view words) {
  std::string buffer;
  std::string spelling(normalized(words, buffer));
  std::erase(spelling, ' ');
  return spelling;
}

std::uint32_t type_of_entry(const DictionaryEntry& entry, const EntityScheme& scheme) {
  const std::string type = entry.is_mecab()       ? tag_of(entry.fields, 2)
                           : entry.fields.empty() ? ""
                                                  : std::string(entry.fields[0]);
  if (type.empty() && scheme.types() == 1) return 0;
  std::string known;
  for (std::uint32_t id = 0; id < scheme.types(); ++id) {
    if (scheme.type_name(id) == type) return id;
    known.append(id == 0 ? "" : ", ").append(scheme.type_name(id));
  }
  throw InputError(entry.line,
                   type.empty() ? fmt::format("the name '{}' has no type", printable(entry.word))
                                : fmt::format("the model has no type '{}'", printable(type)),
                   fmt::format("write a name, a tab and one of {}", printable(known, 200)));
}

}  // namespace

UserNames::UserNames(const Model& model, const std::filesystem::path& path,
                     std::string_view encoding,
                     const std::function<void(const Warning&)>& on_warning) {
  const EntityScheme scheme(model.data().labels);
  const auto add = [&](const DictionaryEntry& entry) {
    Name name{{}, spelling_of(entry.word), type_of_entry(entry, scheme)};
    append_name_key(entry.word, name.key);
    if (folded(name.spelling) == name.spelling) name.spelling.clear();
    if (!scheme.can_continue(scheme.label_in({name.type, 0, 2}, 1))) {
      Sequence words;
      words.set_text(entry.word);
      model.feature_template().resources().splitter().split(words);
      if (words.size() > 1) {
        throw InputError(entry.line,
                         fmt::format("the model has no label for a {} of several tokens",
                                     printable(scheme.type_name(name.type))),
                         "add one such entity to the training data");
      }
    }
    if (!name.key.empty()) names_.push_back(std::move(name));
  };
  read_dictionary(path, encoding, add, on_warning);
  std::ranges::stable_sort(names_, {}, &Name::key);
}

std::vector<EntitySpan> UserNames::find(const Sequence& sequence, Range tokens) const {
  const auto word = [&](std::size_t t) {
    return sequence.columns().count(tokens.begin + t) > 0
               ? sequence.columns().at(tokens.begin + t, 0)
               : "";
  };
  std::vector<EntitySpan> found;
  for (std::size_t begin = 0; begin < tokens.size();) {
    std::optional<EntitySpan> longest;
    std::string key;
    std::string words;
    auto first = names_.begin();
    for (std::size_t end = begin + 1; end <= tokens.size(); ++end) {
      append_name_key(word(end - 1), key);
      words += word(end - 1);
      first = std::ranges::lower_bound(first, names_.end(), key, {}, &Name::key);
      if (key.empty() || first == names_.end() || !first->key.starts_with(key)) break;
      for (auto name = first; name != names_.end() && name->key == key; ++name) {
        if (!name->spelling.empty() && name->spelling != spelling_of(words)) continue;
        longest = {name->type, begin, end};
        break;
      }
    }
    if (longest) found.push_back(*longest);
    begin = longest ? longest->end : begin + 1;
  }
  return found;
}

Model with_user_names(const Model& model, const std::filesystem::path& path,
                      std::string_view encoding,
                      const std::function<void(const Warning&)>& on_warning) {
  ModelData data = model.data();
  data.user_names = std::make_shared<UserNames>(model, path, encoding, on_warning);
  return Model(std::make_shared<const ModelData>(std::move(data)));
}

}  // namespace suitei::crf
