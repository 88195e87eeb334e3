#pragma once

#include <memory>
#include <string_view>

#include "suitei/error.h"

namespace re2 {
class RE2;
}

namespace suitei::crf {

/// A regular expression in Wapiti's dialect: it works on bytes, `?` is greedy and `*` is lazy.
class WapitiExpression {
 public:
  /// Throws InputError at `where`.
  WapitiExpression(std::string_view pattern, const Location& where);

  [[nodiscard]] bool matches(std::string_view text) const;

  /// The leftmost match; empty if there is none.
  [[nodiscard]] std::string_view find(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace suitei::crf
