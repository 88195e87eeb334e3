#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "crf/text/entity_scheme.h"
#include "suitei/crf/model.h"
#include "suitei/crf/sequence.h"
#include "suitei/warning.h"

namespace suitei::crf {

/// The names that a user wants an entity model to find. One matches whole tokens, whatever their
/// width and the spaces between them; and whatever their case, if it has no capital itself.
class UserNames {
 public:
  /// Throws InputError for a name that the model's labels cannot mark.
  UserNames(const Model& model, const std::filesystem::path& path, std::string_view encoding,
            const std::function<void(const Warning&)>& on_warning);

  /// The longest names from left to right, apart. They count from the first of `tokens`, and their
  /// types are those of an EntityScheme of the model's states.
  [[nodiscard]] std::vector<EntitySpan> find(const Sequence& sequence, Range tokens) const;

 private:
  struct Name {
    /// Its append_name_key(), and the same with its capitals; empty if it has none.
    std::string key;
    std::string spelling;
    std::uint32_t type;
  };

  /// In order of key, and then of line.
  std::vector<Name> names_;
};

/// See with_user_dictionary().
[[nodiscard]] Model with_user_names(const Model& model, const std::filesystem::path& path,
                                    std::string_view encoding,
                                    const std::function<void(const Warning&)>& on_warning);

}  // namespace suitei::crf
