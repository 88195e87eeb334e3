#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "suitei/crf/feature_template.h"
#include "suitei/crf/sequence.h"
#include "support.h"

namespace suitei::python {

/// What the strings of a token are. Dicts, sets and vectors are attributes in all three.
enum class Dialect {
  columns,     ///< Observations for a template.
  attributes,  ///< Names of attributes.
  crfsuite,    ///< The same by python-crfsuite's rules, which know no partial labels.
};

[[nodiscard]] inline Dialect dialect_of(const crf::FeatureTemplate& features) {
  return features.syntax() == crf::FeatureTemplate::Syntax::none ? Dialect::attributes
                                                                 : Dialect::columns;
}

/// Turns Python sequences into the core's, with errors that name the place and the value.
class Converter {
 public:
  /// Tokens need at least `columns` columns.
  explicit Converter(Dialect dialect, std::size_t columns = 0)
      : dialect_(dialect), columns_(columns) {}

  /// Every token then needs as many columns as the first.
  [[nodiscard]] static Converter for_training(const crf::FeatureTemplate& features) {
    Converter converter(dialect_of(features), features.columns());
    converter.equal_columns_ = true;
    return converter;
  }

  /// The fewest and the most numbers in the vectors of a token so far.
  using Widths = std::pair<std::size_t, std::size_t>;
  void measure_vectors(Widths* widths) { widths_ = widths; }
  void require_vectors(std::size_t width) { required_width_ = width; }

  /// `labels` and `allowed` may be None. `place`, such as "sequence 3", must outlive `out`.
  void convert(nb::handle tokens, nb::handle labels, nb::handle allowed, std::string_view place,
               crf::Sequence& out);

  /// One sequence to be tagged. One that was converted before is shared, since it cannot change.
  [[nodiscard]] std::shared_ptr<const crf::Sequence> share(nb::handle tokens,
                                                           nb::handle allowed) const;

  /// Roughly how many attributes all the sequences so far will have.
  [[nodiscard]] std::size_t volume() const { return volume_; }

 private:
  [[nodiscard]] nb::object iterate(nb::handle values, std::string_view what) const;
  [[nodiscard]] nb::list per_token(nb::handle values, std::string_view what) const;
  void check_length(const nb::list& values, std::string_view what) const;

  void add_token(nb::handle token);
  void add_fields(nb::handle token);
  void add_dict(nb::handle dict, int depth);
  void add_value(nb::handle value, int depth);
  void add_elements(nb::handle values, int depth);
  bool add_vector(nb::handle values);
  void add_component(std::size_t index, double value);
  void add_attribute(double value);
  [[nodiscard]] std::string_view finished_name() const;
  void check_columns();
  void check_vectors();
  void add_labels(nb::handle labels, bool are_allowed);

  [[nodiscard]] std::string located(std::string_view message) const;
  [[noreturn]] void refuse(nb::handle value, std::string_view expected,
                           std::string_view hint = {}) const;

  Dialect dialect_;
  std::size_t columns_;
  bool equal_columns_ = false;
  std::optional<std::size_t> columns_seen_;
  std::size_t volume_ = 0;
  std::size_t width_ = 0;
  std::size_t required_width_ = 0;
  Widths* widths_ = nullptr;
  std::string_view place_;
  crf::Sequence* out_ = nullptr;
  /// The name of the attribute being built: the keys so far, joined by colons.
  std::string name_;
};

}  // namespace suitei::python
